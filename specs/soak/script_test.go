//go:build linux

package soak_test

import (
	"fmt"
	"math/rand/v2"
)

// batch is pipelined requests, and the only right reply to them.
type batch struct {
	request, reply []byte
	requests       int
}

func (b *batch) add(request, reply string) {
	b.request, b.reply = append(b.request, request...), append(b.reply, reply...)
	b.requests++
}

// script makes a server's batches.
type script struct {
	small func(r *rand.Rand, key string) batch // fits the sockets' buffers, and touches no other key's data
	large batch                                // its reply does not fit them
}

var randomText = func() string {
	b := make([]byte, 256<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return string(b)
}()

func payload(r *rand.Rand, most int) string {
	return randomText[r.IntN(len(randomText)-most):][:1+r.IntN(most)]
}

var echoScript = script{
	small: func(r *rand.Rand, _ string) (b batch) {
		for range 1 + r.IntN(64) {
			p := payload(r, 512)
			b.add(p, p)
		}
		return b
	},
	large: func() (b batch) {
		for i := range 20 {
			b.add(randomText[i:], randomText[i:])
		}
		return b
	}(),
}

var kvScript = script{
	small: func(r *rand.Rand, key string) (b batch) {
		for range 1 + r.IntN(16) {
			value, n := payload(r, 1024), r.Int64N(1<<62)
			b.add(command("SET", key, value, "EX", "3600"), "+OK\r\n")
			b.add(command("GET", key), bulk(value))
			b.add(fmt.Sprintf("set %s %d\r\n", key, n), "+OK\r\n")
			b.add(command("INCR", key), fmt.Sprintf(":%d\r\n", n+1))
			b.add(command("DEL", key), ":1\r\n")
			b.add(command("GET", key), "$-1\r\n")
			b.add(command("SET", fmt.Sprint("expiring", n), value, "PX", "20"), "+OK\r\n") // only its timer frees it
			b.add("nonsense\r\n", "-ERR unknown command 'nonsense'\r\n")
		}
		return b
	},
	large: func() (b batch) {
		value := randomText[:48<<10]
		b.add(command("SET", "large", value), "+OK\r\n")
		for range 100 {
			b.add(command("GET", "large"), bulk(value))
		}
		return b
	}(),
}

func bulk(s string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(s), s) }

func command(words ...string) string {
	s := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		s += bulk(word)
	}
	return s
}
