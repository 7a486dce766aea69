package main

import (
	"encoding/hex"
	"strings"
)

const errQuotes = protocolError("unbalanced quotes in request")

// appendWords splits an inline command at white space, and removes quotes in place.
func appendWords(words [][]byte, line []byte) ([][]byte, error) {
	for len(line) > 0 {
		if isSpace(line[0]) {
			line = line[1:]
			continue
		}
		n := 0
		for n < len(line) && !isSpace(line[n]) && line[n] != '"' && line[n] != '\'' {
			n++
		}
		word, rest := line[:n], line[n:]
		if len(rest) > 0 && !isSpace(rest[0]) {
			var closed bool
			word, rest, closed = appendQuoted(word, rest)
			if !closed || len(rest) > 0 && !isSpace(rest[0]) {
				return nil, errQuotes
			}
		}
		words, line = append(words, word), rest
	}
	return words, nil
}

// appendQuoted appends the quoted text with which s begins. Double quotes know \xHH, \n, \r, \t, \b and \a, and take any
// other character after a backslash as it is. Single quotes know only \'.
func appendQuoted(word, s []byte) (_, rest []byte, closed bool) {
	quote := s[0]
	for i := 1; i < len(s); i++ {
		c := s[i]
		if c == quote {
			return word, s[i+1:], true
		}
		if c == '\\' && i+1 < len(s) && (quote == '"' || s[i+1] == '\'') {
			var n int
			c, n = unescape(s[i+1:])
			i += n
		}
		word = append(word, c)
	}
	return nil, nil, false
}

// unescape returns the byte that a backslash before s stands for, and how much of s that takes.
func unescape(s []byte) (c byte, n int) {
	if len(s) >= 3 && s[0] == 'x' {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], s[1:3]); err == nil {
			return decoded[0], 3
		}
	}
	if i := strings.IndexByte("nrtba", s[0]); i >= 0 {
		return "\n\r\t\b\a"[i], 1
	}
	return s[0], 1
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }
