// Go's runtime takes its random bytes from ProcessPrng in bcryptprimitives.dll, which Wine 8 does not have.
#include <windows.h>

// This is the name under which advapi32.dll exports RtlGenRandom.
BOOLEAN NTAPI SystemFunction036(PVOID buffer, ULONG length);

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE buffer, SIZE_T length) {
	return length <= MAXDWORD && SystemFunction036(buffer, (ULONG)length);
}
