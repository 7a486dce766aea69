package http1

import (
	"encoding/binary"
	"iter"
	"net/textproto"
	"strings"
)

// The classes of a byte.
const (
	inToken     = 1 << iota // It may be in a method or a field's name (RFC 9110, section 5.6.2).
	inHost                  // It may be in a name, an IP address or a port.
	inPlainPath             // It stands for itself in a path, and package url would not escape it.
	inTarget                // It is neither a space nor a control character.
	lowerCase
	upperCase
)

var classes = func() (table [256]uint8) {
	add := func(class uint8, members string) {
		for _, c := range []byte(members) {
			table[c] |= class
		}
	}
	const lower, upper = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	add(lowerCase, lower)
	add(upperCase, upper)
	add(inToken|inHost|inPlainPath, lower+upper+"0123456789-._~")
	add(inToken, "!#$%&'*+^`|")
	add(inHost, ":[]%")
	add(inPlainPath, "$&+,/:;=@")
	for c := '!'; c <= 0xff; c++ {
		if c != 0x7f {
			table[c] |= inTarget
		}
	}
	return table
}()

// span returns how many bytes at the start of s are of the class.
func span(s string, class uint8) int {
	for i := range len(s) {
		if classes[s[i]]&class == 0 {
			return i
		}
	}
	return len(s)
}

func isToken(s string) bool { return s != "" && span(s, inToken) == len(s) }

// nameSpan is span for a field's name. It also reports whether the name is in the form of http.CanonicalHeaderKey.
func nameSpan(b []byte) (n int, canonical bool) {
	var mistakes uint8
	wrongCase := uint8(lowerCase)
	for n < len(b) && classes[b[n]]&inToken != 0 {
		mistakes |= classes[b[n]] & wrongCase
		wrongCase = upperCase
		if b[n] == '-' {
			wrongCase = lowerCase
		}
		n++
	}
	return n, mistakes == 0
}

// valueSpan returns how many bytes at the start of b may be in a field's value: all but control characters, and the tab.
func valueSpan(b []byte) (n int) {
	// Cookies and tokens are long, so printable ASCII is skipped eight bytes at a time. A byte below a space sets its top bit
	// in the difference, and one above a tilde in the sum or by itself.
	const eachByte = 0x0101010101010101
	for ; n+8 <= len(b); n += 8 {
		word := binary.LittleEndian.Uint64(b[n:])
		if (word|(word-' '*eachByte)|(word+eachByte))&(0x80*eachByte) != 0 {
			break
		}
	}
	for n < len(b) && (classes[b[n]]&inTarget != 0 || isBlank(b[n])) {
		n++
	}
	return n
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// sameWord is strings.EqualFold for a word in ASCII. Comparing the lengths keeps the Kelvin sign from passing for a k.
func sameWord(s, word string) bool { return len(s) == len(word) && strings.EqualFold(s, word) }

// elements yields the members of comma-separated lists.
func elements(lists []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, list := range lists {
			for element := range strings.SplitSeq(list, ",") {
				if element = textproto.TrimString(element); element != "" && !yield(element) {
					return
				}
			}
		}
	}
}

// hasElement reports whether word is a member of one of the comma-separated lists.
func hasElement(lists []string, word string) bool {
	for element := range elements(lists) {
		if sameWord(element, word) {
			return true
		}
	}
	return false
}

// mentions reports whether word is in the first of values, between commas or blanks. That is how http.Server reads the
// Connection field when it answers, though not when it parses.
func mentions(values []string, word string) bool {
	for part := range strings.FieldsFuncSeq(first(values), func(r rune) bool { return r == ',' || r == ' ' || r == '\t' }) {
		if sameWord(part, word) {
			return true
		}
	}
	return false
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
