package main

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"

	"github.com/aio/aio/async/web"
)

const (
	maxHeader = 64 << 10 // A response with more bytes of headers fails.
	maxBody   = 2 << 20  // Links that lie further into a page are not followed.
)

// page is what came of asking for one address.
type page struct {
	status   int
	redirect *url.URL
	links    []string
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

var client = http.Client{
	Transport: web.Transport(&http.Transport{Proxy: http.ProxyFromEnvironment, MaxResponseHeaderBytes: maxHeader}),
	// A redirect is treated as a link, so that it too stays on the site and is visited once.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// fetch suspends its task during the request and each read of the body. It returns at most maxLinks links.
func fetch(ctx context.Context, address string, maxLinks int) (page, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return page{}, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return page{}, err
	}
	defer resp.Body.Close()

	p := page{status: resp.StatusCode}
	links := newLinkSet(req.URL, maxLinks)
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if to, missing := resp.Location(); missing == nil && p.status/100 == 3 {
		p.redirect = to
		links.add(to)
	} else if p.status == http.StatusOK && kind == "text/html" {
		if err := links.scan(io.LimitReader(resp.Body, maxBody)); err != nil {
			return p, err
		}
	}
	p.links = links.addresses
	return p, nil
}
