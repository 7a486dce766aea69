package main

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strings"
)

// charted is the rows that set aio against plain Go in the shapes of a service, each with a label that fits.
var charted = map[string]string{
	"yield/gosched":     "Yield",
	"spawn/errgroup":    "Start and gather a task",
	"waves/goroutines":  "Waves of 20,000 sleepers",
	"pingpong/channels": "Queue ping-pong",
	"pingpong/cancel":   "Queue ping-pong under WithCancel",
	"select/waiting":    "Select over two queues",
	"timeout/context":   "Enter and leave a timeout",
	"crossing/tothread": "Round trip to a worker",
	"cpu/pool":          "1 ms jobs on all cores",
	"connect/net":       "Connect, one request, close",
	"udp/net":           "UDP echo",
	"echo/net":          "TCP echo, server CPU",
	"http":              "HTTP request, server CPU",
}

// The chart's measures, in pixels.
const (
	chartWidth  = 720
	labelWidth  = 240
	plotWidth   = 420
	topMargin   = 64
	rowHeight   = 24
	axisHeight  = 32
	widestPower = 3 // The axis is logarithmic, from 1/8 to 8.
)

// writeChart draws a bar from 1 to the ratio for each charted row, with a line for its spread. It does nothing without a path.
func writeChart(path string, rows []row) error {
	if path == "" {
		return nil
	}
	var results []result
	for _, r := range rows {
		if charted[r.name] != "" {
			results = append(results, resultOf(r))
		}
	}
	if len(results) == 0 {
		return errors.New("-chart: none of the measured rows is in the chart; widen -only")
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.ratio, b.ratio) })

	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	bottom := topMargin + rowHeight*len(results)
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`,
		chartWidth, bottom+axisHeight)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="12" y="24" font-size="16" font-weight="bold">aio's time over plain Go's, for the same work</text>`)
	draw(`<text x="%.1f" y="54" text-anchor="end" fill="#555">← aio is faster</text>`, position(1)-8)
	draw(`<text x="%.1f" y="54" fill="#555">goroutines are faster →</text>`, position(1)+8)
	for power := -widestPower; power <= widestPower; power++ {
		ratio := math.Exp2(float64(power))
		draw(`<path d="M%.1f %dV%d" stroke="#ddd"/>`, position(ratio), topMargin, bottom)
		draw(`<text x="%.1f" y="%d" text-anchor="middle" fill="#555">%v</text>`, position(ratio), bottom+18, ratio)
	}
	for i, r := range results {
		middle := topMargin + rowHeight*i + rowHeight/2
		colour := "#2b7bba"
		if r.ratio > 1 {
			colour = "#e08214"
		}
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-12, middle+4, html.EscapeString(charted[r.name]))
		draw(`<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="14"/>`, position(1), middle, position(r.ratio), colour)
		draw(`<path d="M%.1f %dH%.1f" stroke="black"/>`, position(r.lowest), middle, position(r.highest))
		draw(`<text x="%d" y="%d" text-anchor="end">%.2f</text>`, chartWidth-12, middle+4, r.ratio)
	}
	draw(`<path d="M%.1f %dV%d" stroke="black"/>`, position(1), topMargin, bottom)
	draw(`</svg>`)
	return os.WriteFile(path, []byte(svg.String()), 0o600)
}

// position returns where a ratio lies on the axis. One that is beyond the axis lies at its end.
func position(ratio float64) float64 {
	power := min(max(math.Log2(ratio), -widestPower), widestPower)
	return labelWidth + plotWidth*(power+widestPower)/(2*widestPower)
}
