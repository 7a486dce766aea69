// Crawler lists the pages of one site with their status. A task for each page fetches it through web.Transport, and
// they keep all of their state in plain maps and counters.
//
//	go run ./examples/crawler [flags] URL
//
// A site is the URL's scheme, host and port; no link or redirect leads the crawler off it. Ctrl-C stops it, and it still
// prints what it found. That, or a first page that fails, makes the exit status 1. It does not read robots.txt, so use it
// on a site of your own.
//
// It reads 64 KiB of a page's headers and 2 MiB of its body, and follows addresses of up to 4 KiB. A request under way
// holds no more addresses than -max-pages could use.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/aio/aio/async"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("crawler: ")
	c := &crawler{seen: map[string]bool{}, results: map[string]page{}}
	flag.IntVar(&c.limit, "limit", 8, "requests at once")
	flag.IntVar(&c.maxPages, "max-pages", 1000, "pages to visit at most")
	flag.IntVar(&c.attempts, "attempts", 3, "tries for each page")
	flag.DurationVar(&c.timeout, "timeout", 10*time.Second, "time for each try")
	flag.DurationVar(&c.backoff, "backoff", 250*time.Millisecond, "wait before the second try; it doubles for each later one")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: crawler [flags] http[s]://HOST[/PATH]\nEvery number must be positive.")
		flag.PrintDefaults()
	}
	flag.Parse()
	start, err := url.Parse(flag.Arg(0))
	if flag.NArg() != 1 || err != nil || start.Host == "" || start.Scheme != "http" && start.Scheme != "https" ||
		min(c.limit, c.maxPages, c.attempts) < 1 || min(c.timeout, c.backoff) <= 0 {
		flag.Usage()
		os.Exit(2)
	}
	c.start = canonical(start).String()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second Ctrl-C kills
	err = async.Run(ctx, c.run)

	fmt.Fprintln(os.Stderr, c.progress())
	for _, address := range slices.Sorted(maps.Keys(c.results)) {
		fmt.Println(address, c.results[address])
	}
	if c.truncated {
		log.Printf("stopped at %d pages; raise -max-pages for more", c.maxPages)
	}
	switch {
	case ctx.Err() != nil:
		log.Fatal("interrupted")
	case err != nil:
		log.Fatal(err)
	case c.results[c.start].failed():
		os.Exit(1)
	}
}
