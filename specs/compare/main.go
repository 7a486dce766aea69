// Compare times aio beside its peers, and prints the tables of the manual's performance page as Markdown.
//
//	go run -C specs/compare .                         # everything
//	go run -C specs/compare . -only ^yield -rounds 3  # the rows whose name matches
//	go run -C specs/compare . -chart ../../docs/performance.svg
//
// It is a module of its own so that aio's users do not inherit the peers. A peer that is not installed is skipped with a
// message. The server rows need Linux and two cores, and use loopback only.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	only   = regexp.MustCompile("")
	rounds = flag.Int("rounds", 9, "how often to measure each case")
	sample = flag.Duration("time", 100*time.Millisecond, "how long one measurement takes; a server's takes five times that")
	crowd  = flag.Int("crowd", 1_000_000, "the most tasks in the memory and growth tables")
	python = flag.String("python", "python3", "the Python, 3.11 or later, that runs asyncio and uvloop")
	chart  = flag.String("chart", "", "also draw the main ratios in this SVG `file`")
	child  = flag.String("child", "", "the part to play as a child process; the command passes it to itself")
)

// children are the parts that need a process of their own, by name.
var children = map[string]func(args []string) error{}

func main() {
	flag.Func("only", "measure only the rows whose name matches this `regexp`", func(s string) (err error) {
		only, err = regexp.Compile(s)
		return err
	})
	flag.Parse()
	var err error
	switch play := children[*child]; {
	case play != nil:
		err = play(flag.Args())
	case *child != "" || flag.NArg() > 0:
		err = errors.New("unexpected argument; choose rows with -only")
	case *rounds < 1 || *sample <= 0 || *crowd < 100:
		err = errors.New("-rounds and -time must be positive, and -crowd at least 100")
	default:
		err = report()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func report() error {
	start := time.Now()
	servers := new(serverSet)
	defer servers.close()
	rows, err := measure(slices.Concat(goRows(), wrappedRows(), systemRows(), pythonRows(), servers.rows()))
	if err != nil {
		return err
	}
	printRatios(rows)
	printLatencies(rows)
	if err := writeChart(*chart, rows); err != nil {
		return err
	}
	// Growth comes last: the runtime keeps its record of a million goroutines for good, which slows the collector.
	for _, section := range []func() error{servers.printIdleMemory, printTaskMemory, printGrowth} {
		if err := section(); err != nil {
			return err
		}
	}
	if tablesPrinted == 0 {
		return fmt.Errorf("no row that can run here matches %q; the names are those of a full run's first columns", only)
	}
	printMachine(time.Since(start))
	return nil
}

// note tells the user something that is no part of the tables.
func note(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// self returns the command that plays one of the children.
func self(part string, args ...string) *exec.Cmd {
	binary, err := os.Executable()
	cmd := exec.Command(binary, append([]string{"-child", part}, args...)...)
	cmd.Err = errors.Join(cmd.Err, err)
	return cmd
}

// childLimit ends a child process that hangs.
const childLimit = 3 * time.Minute

// output runs cmd through start, and returns what it printed.
func output(cmd *exec.Cmd, start func(*exec.Cmd) error) (string, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := start(cmd); err != nil {
		return "", err
	}
	defer time.AfterFunc(childLimit, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("%w: %s", err, strings.Join(lines[:min(len(lines), 10)], "\n"))
	}
	return strings.TrimSpace(stdout.String()), nil
}

// scan runs cmd through start, and parses the values that it prints.
func scan(cmd *exec.Cmd, start func(*exec.Cmd) error, values ...any) error {
	out, err := output(cmd, start)
	if err == nil {
		_, err = fmt.Sscan(out, values...)
	}
	return err
}

var anywhere = (*exec.Cmd).Start
