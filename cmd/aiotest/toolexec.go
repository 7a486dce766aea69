package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// toolexecFlag is the first argument when the go command calls aiotest in place of one of its tools.
const toolexecFlag = "-aiotest.toolexec"

// runTool runs a tool for the go command. Only the compiler's work changes.
func runTool(tool string, args []string) error {
	if strings.TrimSuffix(filepath.Base(tool), ".exe") != "compile" {
		return run(tool, args)
	}
	if slices.Equal(args, []string{"-V=full"}) {
		return printVersion(tool)
	}
	if slices.Contains(args, "-std") {
		var err error
		if args, err = patchPackage(args); err != nil {
			return err
		}
	}
	return run(tool, args)
}

// printVersion adds the patch to the compiler's version. The go command makes that line part of every key of its build
// cache, so a patched package and an ordinary one are never taken for each other.
func printVersion(compiler string) error {
	cmd := exec.Command(compiler, "-V=full")
	cmd.Stderr = os.Stderr
	version, err := cmd.Output()
	if err == nil {
		_, err = fmt.Printf("%s aiotest=%s\n", bytes.TrimSpace(version), fingerprint())
	}
	return err
}

// patchPackage takes the compiler's arguments for a package of the standard library, and returns them with the patch's
// files. It writes those to the folder of the compiler's output, which the go command removes.
func patchPackage(args []string) ([]string, error) {
	pkg, work := valueOf(args, "-p"), filepath.Dir(valueOf(args, "-o"))
	// A line directive keeps the temporary folder out of the binary.
	write := func(name, shownAs string, text []byte) (string, error) {
		name = filepath.Join(work, "aiotest_"+name)
		return name, os.WriteFile(name, fmt.Appendf(nil, "//line %s:1:1\n%s", shownAs, text), 0o600)
	}
	var folder string
	for _, file := range hookedFiles() {
		if path.Dir(file) != pkg {
			continue
		}
		name := path.Base(file)
		i := slices.IndexFunc(args, func(arg string) bool {
			return strings.Replace(filepath.Base(arg), ".cover.go", ".go", 1) == name // -cover compiles a copy.
		})
		if i < 0 {
			return nil, fmt.Errorf("package %s is compiled without %s, which the patch needs", pkg, name)
		}
		source, err := filepath.Abs(args[i])
		if err != nil {
			return nil, err
		}
		text, err := patched(file, source)
		if err != nil {
			return nil, err
		}
		if args[i], err = write(name, source, text); err != nil {
			return nil, err
		}
		folder = filepath.Dir(source)
	}
	for _, file := range addedTo(pkg) {
		text, err := added.ReadFile(file)
		if err != nil {
			return nil, err
		}
		name := "aio_" + path.Base(file)
		written, err := write(name, filepath.Join(folder, name), text)
		if err != nil {
			return nil, err
		}
		args = append(args, written)
	}
	return args, nil
}

// valueOf returns the argument that follows flag.
func valueOf(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}
