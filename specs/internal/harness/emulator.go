package harness

import (
	"context"
	"os"
	"os/exec"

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

// Command is exec.CommandContext for a binary that was built for the same system as the specs. The kernel cannot run one for
// another processor by itself.
func Command(ctx context.Context, binary string, args ...string) *exec.Cmd {
	if Under(Qemu) {
		return exec.CommandContext(ctx, "qemu-aarch64", append([]string{binary}, args...)...)
	}
	return exec.CommandContext(ctx, binary, args...)
}
