package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"
)

var (
	tablesPrinted int
	versions      []string // of the peers that ran and are no Go module
)

// printTable prints nothing if there are no lines.
func printTable(title, caption string, header []string, lines [][]string) {
	if len(lines) == 0 {
		return
	}
	tablesPrinted++
	fmt.Printf("## %s\n\n%s\n\n| %s |\n|%s\n", title, caption, strings.Join(header, " | "), strings.Repeat("---|", len(header)))
	for _, cells := range lines {
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
	fmt.Println()
}

// A result is how a row came out against the fastest of its peers.
type result struct {
	row
	peer                   *subject
	ratio, lowest, highest float64
}

func resultOf(r row) result {
	peer := slices.MinFunc(r.peers, func(a, b *subject) int { return cmp.Compare(median(a.times), median(b.times)) })
	ratios := make([]float64, len(peer.times))
	for i := range ratios {
		ratios[i] = r.ours.times[i] / peer.times[i]
	}
	return result{row: r, peer: peer, ratio: median(ratios), lowest: slices.Min(ratios), highest: slices.Max(ratios)}
}

func printRatios(rows []row) {
	var lines [][]string
	for _, measured := range rows {
		r := resultOf(measured)
		label := r.peer.name
		for _, other := range r.peers {
			if other != r.peer {
				label += fmt.Sprintf(" (%s: %s)", other.name, duration(median(other.times)))
			}
		}
		lines = append(lines, []string{
			r.name, r.work, label, duration(median(r.ours.times)), duration(median(r.peer.times)),
			fmt.Sprintf("%.2f", r.ratio), fmt.Sprintf("%.2f–%.2f", r.lowest, r.highest),
		})
		noteIfOver(r.name, r.ratio, r.target)
	}
	printTable("Time", fmt.Sprintf("Medians of %d interleaved rounds. The ratio is aio's time over the peer's in the same "+
		"round, and the spread is its lowest and highest value.", *rounds),
		[]string{"Row", "Work", "Peer", "aio", "Peer's time", "Ratio", "Spread"}, lines)
}

// noteIfOver tells whoever tunes aio of a figure that is over its target. A target of zero is none.
func noteIfOver(name string, value, target float64) {
	if target > 0 && value > target {
		note("%s: %.2f is over the target of %v", name, value, target)
	}
}

func printLatencies(rows []row) {
	var lines [][]string
	for _, r := range rows {
		if peer := r.peers[0]; len(peer.p99s) > 0 {
			lines = append(lines, []string{r.name, peer.name, duration(median(r.ours.p99s)), duration(median(peer.p99s))})
		}
	}
	printTable("Latency", "The 99th percentile under the same load, as the client sees it; the median of the rounds.",
		[]string{"Row", "Peer", "aio", "Peer's latency"}, lines)
}

func duration(ns float64) string {
	switch {
	case ns < 100:
		return fmt.Sprintf("%.1f ns", ns)
	case ns < 1e3:
		return fmt.Sprintf("%.0f ns", ns)
	case ns < 1e5:
		return fmt.Sprintf("%.2f µs", ns/1e3)
	case ns < 1e6:
		return fmt.Sprintf("%.0f µs", ns/1e3)
	}
	return fmt.Sprintf("%.2f ms", ns/1e6)
}

func bytesOf(n float64) string { return thousands(int(n)) + " B" }

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func printMachine(took time.Duration) {
	software := []string{runtime.Version()}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if name := regexp.MustCompile(`gnet|conc$|x/sync`).FindString(dep.Path); name != "" {
				software = append(software, name+" "+dep.Version)
			}
		}
	}
	fmt.Printf("## Machine\n\n- Processor: %s, %d cores\n- System: %s\n- Software: %s\n- The run took %v\n",
		cmp.Or(fromProc("cpuinfo", `model name\s*: (.*)`), runtime.GOARCH), runtime.NumCPU(),
		strings.TrimSpace(runtime.GOOS+"/"+runtime.GOARCH+" "+fromProc("sys/kernel/osrelease", `([\d.]+)`)),
		strings.Join(append(software, versions...), ", "), took.Round(time.Second))
}

// fromProc returns what pattern's group matches in a file of Linux's /proc, or nothing.
func fromProc(file, pattern string) string {
	text, _ := os.ReadFile("/proc/" + file)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
