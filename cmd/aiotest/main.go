// Aiotest is go test with a runtime in which a seed orders goroutines. It is experimental: it depends on the insides of
// Go's runtime, so each release of Go needs a release of aio that knows it.
//
// Usage:
//
//	go get -tool github.com/aio/aio/cmd/aiotest
//	go tool aiotest [go test's flags] [packages]
//
// The arguments, the output and the exit status are those of go test. Only -toolexec is refused.
//
// # What the seed decides
//
// In a run under asynctest.Goroutines, one goroutine runs at a time, and the seed decides:
//   - which of the ready goroutines runs next;
//   - where a goroutine is preempted, which can be before or after any operation on a channel, a mutex, a WaitGroup or a
//     Cond;
//   - which of its ready cases a select takes;
//   - under asynctest.MaxDelay, where a goroutine is held up while time passes;
//   - the order of a map and of equal timers, and what math/rand and crypto/rand give.
//
// A wait for a mutex counts as blocked, so the clock moves during it. Each run has sync.Pools of its own. Outside such a
// run the runtime behaves as usual, except that a map's keys hash alike in every process.
//
// The binary that -c writes has the patch. Use it only for tests: in a run, its crypto/rand is predictable.
//
// # How it works
//
// Aiotest runs the go command that is in PATH, and has it call the compiler through aiotest, which patches copies of a few
// files of the standard library. No file of the toolchain changes. The build cache keeps patched packages apart from
// ordinary ones, so the first run compiles everything anew and later ones start at once.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

func main() {
	var err error
	if args := os.Args[1:]; len(args) > 1 && args[0] == toolexecFlag {
		err = runTool(args[1], args[2:])
	} else {
		err = goTest(args)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "aiotest:", err)
		os.Exit(1)
	}
}

// goTest runs go test with the patch.
func goTest(args []string) error {
	chdir, args := cutChdir(args)
	t, err := findToolchain(chdir)
	if err != nil {
		return err
	}
	if err := t.check(args); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	quote := `"` // The go command knows both kinds of quotes, and no escapes.
	if strings.Contains(self, quote) {
		quote = "'"
	}
	toolexec := "-toolexec=" + quote + self + quote + " " + toolexecFlag
	return run("go", slices.Concat([]string{"test"}, chdir, []string{toolexec}, args))
}

// cutChdir splits off the flag -C, which must stay the first, and which can select another toolchain.
func cutChdir(args []string) (chdir, rest []string) {
	n := 0
	if len(args) > 0 && isFlag(args[0], "C") {
		n = min(2, len(args))
		if strings.Contains(args[0], "=") {
			n = 1
		}
	}
	return args[:n], args[n:]
}

// isFlag reports whether arg is the flag with that name, in any of its spellings.
func isFlag(arg, name string) bool {
	arg, _, _ = strings.Cut(arg, "=")
	return arg == "-"+name || arg == "--"+name
}

// toolchain is what go env says.
type toolchain struct{ GOROOT, GOVERSION, GOFLAGS string }

func findToolchain(chdir []string) (t toolchain, err error) {
	cmd := exec.Command("go", slices.Concat([]string{"env"}, chdir, []string{"-json", "GOROOT", "GOVERSION", "GOFLAGS"})...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &t)
	}
	return t, err
}

// check returns an error unless the patch can be applied, so that nothing is built in vain.
func (t toolchain) check(args []string) error {
	if end := slices.IndexFunc(args, func(arg string) bool { return isFlag(arg, "args") }); end >= 0 {
		args = args[:end]
	}
	for _, arg := range slices.Concat(args, strings.Fields(t.GOFLAGS)) {
		if isFlag(strings.TrimLeft(arg, `'"`), "toolexec") {
			return errors.New("-toolexec is set, and aiotest needs that flag for itself; take it out of the arguments and GOFLAGS")
		}
	}
	cure := "update aio, or set GOTOOLCHAIN to a release of " + strings.Join(releases, " or ")
	release, _, _ := strings.Cut(t.GOVERSION, " ") // Experiments may follow.
	if !slices.Contains(releases, version.Lang(release)) {
		return fmt.Errorf("the patch does not know %s; %s", t.GOVERSION, cure)
	}
	if err := checkHooks(t.GOROOT); err != nil {
		return fmt.Errorf("%s is not as the patch knows it: %w; %s", t.GOVERSION, err, cure)
	}
	return nil
}

// run runs a program as if it had been started in place of this one.
func run(program string, args []string) error {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		for s := range signals {
			_ = cmd.Process.Signal(s) // The program may have ended.
		}
	}()
	return cmd.Wait()
}
