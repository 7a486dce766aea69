package harness

import (
	"os"

	"github.com/onsi/ginkgo/v2"
)

// The emulators that .ci/platforms runs specs under. It names the current one in the variable AIO_EMULATOR.
const (
	Qemu = "qemu"
	Wine = "wine"
)

// Under reports whether the specs run under emulator.
func Under(emulator string) bool { return os.Getenv("AIO_EMULATOR") == emulator }

// SkipUnder skips the spec under an emulator that lacks something which the system itself has.
func SkipUnder(emulator, lack string) {
	ginkgo.GinkgoHelper()
	if Under(emulator) {
		ginkgo.Skip(emulator + " lacks " + lack)
	}
}
