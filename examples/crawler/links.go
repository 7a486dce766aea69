package main

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

// maxLink is the length in bytes of the longest address that is followed.
const maxLink = 4 << 10

// linkSet collects the distinct links from one page to its own site, up to a limit. The size of the page is no bound
// on them, since a link of a few bytes can stand for an address of maxLink.
type linkSet struct {
	page      *url.URL
	limit     int
	addresses []string // in the order of the page
	has       map[string]bool
}

func newLinkSet(page *url.URL, limit int) *linkSet {
	return &linkSet{page: page, limit: limit, has: map[string]bool{}}
}

func (s *linkSet) add(u *url.URL) {
	u = canonical(u)
	if u.Scheme != s.page.Scheme || u.Host != s.page.Host {
		return
	}
	address := u.String()
	if len(address) <= maxLink && !s.has[address] {
		s.has[address] = true
		s.addresses = append(s.addresses, address)
	}
}

// scan adds the links of an HTML document.
func (s *linkSet) scan(body io.Reader) error {
	base := s.page
	resolved := map[string]bool{} // Resolving takes time in proportion to base, so it is done once for each href.
	tokens := html.NewTokenizer(body)
	for tokens.Next() != html.ErrorToken {
		tag, href, ok := hrefOf(tokens)
		if !ok || tag == "a" && resolved[href] {
			continue
		}
		switch u, err := base.Parse(href); {
		case err != nil:
		case tag == "a":
			resolved[href] = true
			s.add(u)
		case tag == "base" && len(u.String()) <= maxLink:
			base, resolved = u, map[string]bool{}
		}
		if len(s.addresses) == s.limit {
			return nil
		}
	}
	if err := tokens.Err(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// hrefOf returns the current token's name and href, if it is a tag that has one.
func hrefOf(tokens *html.Tokenizer) (tag, href string, ok bool) {
	name, more := tokens.TagName()
	for more {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		if string(key) == "href" {
			return string(name), string(bytes.TrimSpace(value)), true
		}
	}
	return "", "", false
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// canonical gives the usual spellings of one address the same form.
func canonical(u *url.URL) *url.URL {
	c := *u
	c.Host = strings.TrimSuffix(strings.ToLower(c.Host), defaultPorts[c.Scheme])
	c.Path, c.Fragment, c.RawFragment = cmp.Or(c.Path, "/"), "", ""
	return &c
}
