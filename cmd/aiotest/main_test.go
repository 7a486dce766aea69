package main

import (
	"go/format"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// What the patch does is tested by specs/seeded. These tests build nothing.

func knownToolchain(t *testing.T) toolchain {
	t.Helper()
	tc, err := findToolchain(nil)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(releases, version.Lang(tc.GOVERSION)) {
		t.Skipf("%s has yet to be admitted", tc.GOVERSION)
	}
	tc.GOFLAGS = ""
	return tc
}

func TestHooksKeepEveryLineInPlace(t *testing.T) {
	goroot := knownToolchain(t).GOROOT
	for _, file := range hookedFiles() {
		source := filepath.Join(goroot, "src", file)
		before, _ := os.ReadFile(source)
		after, err := patched(file, source)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := format.Source(after); err != nil {
			t.Errorf("%s: %v", file, err)
		}
		if b, a := strings.Count(string(before), "\n"), strings.Count(string(after), "\n"); a != b || len(after) == len(before) {
			t.Errorf("%s had %d lines and %d bytes, and has %d and %d", file, b, len(before), a, len(after))
		}
	}
}

func TestAddedFilesAreFormattedAndCompiled(t *testing.T) {
	err := fs.WalkDir(added, addedRoot, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, _ := added.ReadFile(name)
		if formatted, err := format.Source(text); err != nil || string(formatted) != string(text) {
			t.Errorf("%s is not as gofmt writes it: %v", name, err)
		}
		if !slices.Contains(addedTo("*"), name) {
			t.Errorf("%s is not in the fingerprint", name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// changedRoot returns a copy of the hooked files of goroot, with one replacement made in proc.go.
func changedRoot(t *testing.T, goroot, old, replacement string) string {
	t.Helper()
	root := t.TempDir()
	for _, file := range hookedFiles() {
		text, err := os.ReadFile(filepath.Join(goroot, "src", file))
		if file == "runtime/proc.go" {
			text = []byte(strings.Replace(string(text), old, replacement, 1))
		}
		name := filepath.Join(root, "src", file)
		if err != nil || os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, text, 0o600) != nil {
			t.Fatalf("cannot copy %s", file)
		}
	}
	return root
}

func TestRefusals(t *testing.T) {
	known := knownToolchain(t)
	changed := func(old, replacement string) toolchain {
		return toolchain{GOROOT: changedRoot(t, known.GOROOT, old, replacement), GOVERSION: known.GOVERSION}
	}
	for _, c := range []struct {
		toolchain toolchain
		args      string
		want      string // empty if it is accepted
	}{
		{known, "-race ./... -args -toolexec=x", ""},
		{toolchain{known.GOROOT, known.GOVERSION + " X:jsonv2", "-mod=mod"}, "", ""},
		{known, "./... -toolexec x", "-toolexec is set"},
		{known, "--toolexec=x", "-toolexec is set"},
		{toolchain{known.GOROOT, known.GOVERSION, "-v '-toolexec=x y'"}, "", "-toolexec is set"},
		{toolchain{known.GOROOT, "go1.99.1", ""}, "", "does not know go1.99.1; update aio, or set GOTOOLCHAIN"},
		{toolchain{known.GOROOT, "devel +abc", ""}, "", "does not know devel +abc"},
		{changed("func park_m(", "func park_g0("), "", "in runtime/proc.go, park_m is missing, so the patch cannot pass the token on"},
		{changed("func park_m(gp *g) {", "func park_m(gp *g) { schedule()"), "", `park_m has "schedule()" 2 times instead of once`},
		{changed("func park_m(gp *g) {", "func park_m(gp *g) { // schedule()"), "", ""},
	} {
		err := c.toolchain.check(strings.Fields(c.args))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v with %q: got %v, want %q", c.toolchain, c.args, err, c.want)
		}
	}
}

func TestChdirStaysFirst(t *testing.T) {
	for args, want := range map[string]string{"-C dir -v": "-C dir", "--C=dir -v": "--C=dir", "-C": "-C", "-v -C dir": "", "": ""} {
		if chdir, _ := cutChdir(strings.Fields(args)); strings.Join(chdir, " ") != want {
			t.Errorf("%q: got %q, want %q", args, chdir, want)
		}
	}
}
