package main

import (
	"math"
	"strconv"
	"time"
)

const (
	notAnInteger = "value is not an integer or out of range"
	longestTTL   = 100 * 365 * 24 * time.Hour // a longer one is cut to this, since a Duration ends at 292 years
)

// commands finish with the store before they reply, which is where they can suspend. That makes each atomic.
var commands = []struct {
	name         string
	fewest, most int // arguments
	run          func(*session, [][]byte)
}{
	{"get", 1, 1, (*session).get},
	{"set", 2, maxArgs, (*session).set},
	{"incr", 1, 1, (*session).incr},
	{"del", 1, maxArgs, (*session).del},
	{"ping", 0, 1, (*session).ping},
	{"quit", 0, maxArgs, (*session).quit},
	{"post", 0, maxArgs, (*session).refuseHTTP},
	{"host:", 0, maxArgs, (*session).refuseHTTP},
}

func (s *session) execute(name []byte, args [][]byte) {
	for i := range commands {
		if c := &commands[i]; is(name, c.name) {
			if len(args) < c.fewest || len(args) > c.most {
				s.replies.fail("wrong number of arguments for '" + c.name + "' command")
			} else {
				c.run(s, args)
			}
			return
		}
	}
	s.replies.fail("unknown command '" + string(name[:min(len(name), 128)]) + "'")
}

// is reports whether word is the given lower-case letters in any case. bytes.EqualFold would also take ſ for s.
func is(word []byte, letters string) bool {
	if len(word) != len(letters) {
		return false
	}
	for i, c := range word {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != letters[i] {
			return false
		}
	}
	return true
}

func (s *session) ping(args [][]byte) {
	if len(args) == 0 {
		s.replies.status("PONG")
	} else {
		s.replies.bulk(args[0])
	}
}

func (s *session) quit([][]byte) {
	s.replies.status("OK")
	s.over = errQuit
}

// refuseHTTP hangs up on a browser before it gets to the body of its request, whose lines would pass for commands. Any
// web page can make a browser send one to this port.
func (s *session) refuseHTTP([][]byte) { s.over = errHTTP }

func (s *session) get(args [][]byte) {
	if e := s.db.find(args[0]); e != nil {
		s.replies.bulk(e.value)
	} else {
		s.replies.null()
	}
}

func (s *session) set(args [][]byte) {
	var ttl time.Duration
	if options := args[2:]; len(options) > 0 {
		var refusal string
		ttl, refusal = parseTTL(options, s.db.now())
		if refusal != "" {
			s.replies.fail(refusal)
			return
		}
	}
	s.db.set(args[0], args[1], ttl)
	s.replies.status("OK")
}

// parseTTL reads "EX seconds" or "PX milliseconds". As in Redis, the end must fit 64 bits of Unix milliseconds.
func parseTTL(options [][]byte, now time.Time) (ttl time.Duration, refusal string) {
	unit := time.Millisecond
	if len(options) != 2 || !is(options[0], "ex") && !is(options[0], "px") {
		return 0, "syntax error"
	} else if is(options[0], "ex") {
		unit = time.Second
	}
	n, ok := parseInt(options[1])
	if !ok {
		return 0, notAnInteger
	} else if n <= 0 || n > (math.MaxInt64-now.UnixMilli())/unit.Milliseconds() {
		return 0, "invalid expire time in 'set' command"
	}
	return min(time.Duration(n), longestTTL/unit) * unit, ""
}

func (s *session) del(keys [][]byte) {
	var removed int64
	for _, key := range keys {
		if e := s.db.find(key); e != nil {
			s.db.remove(e)
			removed++
		}
	}
	s.replies.integer(removed)
}

// incr keeps the key's expiry.
func (s *session) incr(args [][]byte) {
	e := s.db.find(args[0])
	if e == nil {
		s.db.set(args[0], []byte("1"), 0)
		s.replies.integer(1)
		return
	}
	switch n, ok := parseInt(e.value); {
	case !ok:
		s.replies.fail(notAnInteger)
	case n == math.MaxInt64:
		s.replies.fail("increment or decrement would overflow")
	default:
		e.value = strconv.AppendInt(e.value[:0], n+1, 10)
		s.replies.integer(n + 1)
	}
}
