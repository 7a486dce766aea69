// Aiovet reports code that would block an aio event loop.
//
// Add it to a module as a tool, so that the Go that builds the module builds it too:
//
//	go get -tool github.com/aio/aio/cmd/aiovet
//	go tool aiovet ./...
//
// It also runs under go vet, which caches its results:
//
//	go vet -vettool="$(go tool -n aiovet)" ./...
//
// [github.com/aio/aio/cmd/aiovet/analyzer] says what it finds and what it does not.
package main

import (
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/aio/aio/cmd/aiovet/analyzer"
)

func main() {
	// go vet asks for the flags, and shows no error then. It asks for the version once, and passes a .cfg file for each package.
	skipsCheck := func(arg string) bool { return arg == "-flags" || strings.HasSuffix(arg, ".cfg") }
	if !slices.ContainsFunc(os.Args[1:], skipsCheck) {
		if err := checkToolchain(); err != nil {
			fmt.Fprintln(os.Stderr, "aiovet:", err)
			os.Exit(1)
		}
	}
	singlechecker.Main(analyzer.Analyzer)
}

// checkToolchain refuses a later Go than the one that built this program. Its type checker is that older Go's, and cannot
// read the later standard library.
func checkToolchain() error {
	out, _ := exec.Command("go", "env", "GOVERSION").Output() // If this fails, so does loading the packages, which says why.
	own, used := version.Lang(runtime.Version()), version.Lang(strings.TrimSpace(string(out)))
	if own == "" || version.Compare(used, own) <= 0 {
		return nil
	}
	return fmt.Errorf("it was built with %s, and cannot read the code of %s; install it again with that Go, or run it as "+
		"\"go tool aiovet\" after \"go get -tool github.com/aio/aio/cmd/aiovet\"", own, used)
}
