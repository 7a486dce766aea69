//go:build unix

package debugging_test

import (
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	"github.com/aio/aio/loopimpl/sim"
	. "github.com/aio/aio/specs/internal/harness"
)

var screenshots = flag.String("screenshots", "", "a folder to save pictures of the page in")

const pagePath = "/deep/in/aio/"

// The widths of two screens, in pixels.
const (
	desktop = 1100
	phone   = 375
)

// site serves a loop's page, or else what a spec has put in front of it.
type site struct {
	*httptest.Server
	page  http.Handler
	front atomic.Pointer[http.HandlerFunc]
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) { (*s.front.Load())(w, r) }

func (s *site) answerWith(h http.HandlerFunc) { s.front.Store(&h) }

// visit opens the page of l.
func (b *browser) visit(l *async.Loop) *site {
	GinkgoHelper()
	s := &site{page: inspect.Handler(l)}
	s.answerWith(s.page.ServeHTTP)
	mux := http.NewServeMux()
	mux.Handle(pagePath, s)
	s.Server = httptest.NewServer(mux)
	DeferCleanup(s.Close)
	DeferCleanup(b.open, "about:blank") // The page would go on asking.
	b.open(s.URL + pagePath)
	return s
}

func (b *browser) visitShop() (*site, context.Context) {
	GinkgoHelper()
	l, ctx := NewLoop(async.WithLoop(sim.New()), async.WithDebug())
	async.Spawn(ctx, shop, async.Named("shop"))
	Expect(l.RunForever()).To(Succeed())
	return b.visit(l), ctx
}

func (b *browser) names() []string { return b.texts(".name") }

func (b *browser) stacks() []string { return b.texts("tr.stack") }

// text returns what a reader sees of the first element that selector matches.
func (b *browser) text(selector string) string {
	GinkgoHelper()
	return eval[string](b, `{ const e = document.querySelector('`+selector+`'); e.checkVisibility() ? e.innerText : "" }`)
}

// filter types text over what is in the filter.
func (b *browser) filter(text string) {
	GinkgoHelper()
	b.click("#filter")
	eval[bool](b, `document.activeElement.select()`)
	b.write(text)
}

// resize lasts until the end of the spec.
func (b *browser) resize(width, height int) {
	GinkgoHelper()
	b.do("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
	DeferCleanup(b.do, "Emulation.clearDeviceMetricsOverride", object{})
}

func (b *browser) saveScreenshot(name string) {
	GinkgoHelper()
	if *screenshots == "" {
		return
	}
	picture := devToolsCall[struct{ Data []byte }](b, "Page.captureScreenshot", object{})
	Expect(os.WriteFile(filepath.Join(*screenshots, name), picture.Data, 0o600)).To(Succeed())
}
