package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// Links that lie past maxBody bytes of a page, or are longer than maxLink bytes, are not followed.
const maxBody, maxLink = 2 << 20, 4 << 10

// page is what came of asking for one address.
type page struct {
	status   int
	redirect *url.URL
	links    []*url.URL
	err      error
}

func (p page) failed() bool { return p.err != nil || p.status >= 400 }

func (p page) worthRetrying() bool {
	return p.err != nil || p.status >= 500 || p.status == http.StatusTooManyRequests
}

func (p page) String() string {
	switch {
	case p.err != nil:
		return fmt.Sprintf("failed: %v", p.err)
	case p.redirect != nil:
		return fmt.Sprintf("%d to %v", p.status, p.redirect)
	}
	return strconv.Itoa(p.status)
}

// A redirect is treated as a link, so that it too stays on the site and is visited once.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// fetch is ordinary blocking code. It runs off the loop, and so touches nothing of the crawler's.
func fetch(ctx context.Context, u *url.URL) (page, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return page{}, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return page{}, err
	}
	defer resp.Body.Close()

	p := page{status: resp.StatusCode}
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if to, missing := resp.Location(); missing == nil && p.status/100 == 3 {
		p.redirect, p.links = to, []*url.URL{canonical(to)}
	} else if p.status == http.StatusOK && kind == "text/html" {
		p.links, err = links(u, io.LimitReader(resp.Body, maxBody))
	}
	return p, err
}

func links(base *url.URL, body io.Reader) (found []*url.URL, _ error) {
	tokens := html.NewTokenizer(body)
	for tokens.Next() != html.ErrorToken {
		tag := tokens.Token()
		for _, attr := range tag.Attr {
			if attr.Key != "href" {
				continue
			}
			switch u, err := base.Parse(strings.TrimSpace(attr.Val)); {
			case err != nil || len(u.String()) > maxLink:
			case tag.Data == "base":
				base = u
			case tag.Data == "a":
				found = append(found, canonical(u))
			}
		}
	}
	if err := tokens.Err(); !errors.Is(err, io.EOF) {
		return nil, err
	}
	return found, nil
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// canonical gives the usual spellings of one address the same form.
func canonical(u *url.URL) *url.URL {
	c := *u
	c.Host = strings.TrimSuffix(strings.ToLower(c.Host), defaultPorts[c.Scheme])
	c.Path, c.Fragment, c.RawFragment = cmp.Or(c.Path, "/"), "", ""
	return &c
}
