package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// redisLoad returns a load of SETs and then as many GETs from redis-benchmark, which stops at an error reply.
func redisLoad(pipeline int) func(*process) (reading, error) {
	return func(p *process) (reading, error) {
		if _, err := exec.LookPath("redis-benchmark"); err != nil {
			return reading{}, fmt.Errorf("%w: %w", errMissing, err)
		}
		// redis-benchmark takes a count, not a time. This count fills the time at 100,000 round trips a second.
		const clients, keys, tests = 50, 1000, 2
		each := max(int(5*sample.Seconds()*100_000/tests), 20*keys/pipeline) / clients * clients * pipeline
		host, port, _ := net.SplitHostPort(p.address)
		cmd := exec.Command("redis-benchmark", "-h", host, "-p", port, "-t", "set,get", "--csv",
			"-c", fmt.Sprint(clients), "-r", fmt.Sprint(keys), "-n", fmt.Sprint(each), "-P", fmt.Sprint(pipeline))
		before, err1 := cpuTime(p.pid())
		out, err2 := output(cmd, pinnedTo(loadCore))
		after, err3 := cpuTime(p.pid())
		if err := errors.Join(err1, err2, err3); err != nil {
			return reading{}, err
		}
		p99, err := worstP99(out)
		return reading{float64(after-before) / float64(tests*each), p99}, errors.Join(err, checkStored(p))
	}
}

func worstP99(report string) (ns float64, err error) {
	records, err := csv.NewReader(strings.NewReader(report)).ReadAll()
	if err != nil || len(records) < 2 || !slices.Contains(records[0], "p99_latency_ms") {
		return 0, fmt.Errorf("redis-benchmark printed no latencies; use version 6.2 or later:\n%s", report)
	}
	for _, record := range records[1:] {
		ms, err := strconv.ParseFloat(record[slices.Index(records[0], "p99_latency_ms")], 64)
		if err != nil {
			return 0, err
		}
		ns = max(ns, ms*1e6)
	}
	return ns, nil
}

// checkStored makes up for redis-benchmark, which accepts any reply that is no error. Its values have three bytes.
func checkStored(p *process) error {
	c, err := net.Dial("tcp", p.address)
	if err != nil {
		return err
	}
	defer c.Close()
	return exchange{"*2\r\n$3\r\nGET\r\n$16\r\nkey:000000000007\r\n", "$3\r\n"}.on(c)
}
