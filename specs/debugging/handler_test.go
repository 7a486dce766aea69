package debugging_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/inspect"
	. "github.com/aio/aio/specs/internal/harness"
)

var _ = Describe("Handler", func() {
	CheckLeaks()

	var l *async.Loop
	BeforeEach(func() {
		var ctx context.Context
		l, ctx = NewLoop()
		spawn(ctx, markup, func(ctx context.Context) error {
			_, err := spawn(ctx, twoLines, sleepLong).Await(ctx)
			return err
		})
		runUntilIdle(l)
	})

	It("serves text in which a name cannot start a line or pass for markup", func() {
		body, response := get(l, "?format=text")
		Expect(response).To(HaveHTTPHeaderWithValue("Content-Type", "text/plain; charset=utf-8"))
		Expect(response).To(HaveHTTPHeaderWithValue("X-Content-Type-Options", "nosniff"))
		Expect(strings.Split(body, "\n")).To(HaveExactElements(
			"tasks 2, ready 0, timers 1, descriptors 0, pool queue 0, turns 2, stalls 0",
			HaveSuffix(`#1: suspended in task.Task.Await for "first\nsecond"`),
			`  "first\nsecond" #2: suspended in async.Sleep`,
			"",
		))
	})

	It("serves the tree as JSON, with the names as they were given", func() {
		body, response := get(l, "?format=json")
		Expect(response).To(HaveHTTPHeaderWithValue("Content-Type", "application/json"))
		var tree inspect.Tree
		Expect(json.Unmarshal([]byte(body), &tree)).To(Succeed())
		Expect(&tree).To(Equal(snapshot(l)))
		Expect(tree.Tasks).To(HaveExactElements(HaveField("Name", markup), HaveField("Name", twoLines)))
	})

	It("serves the counters alone", func() {
		body, _ := get(l, "?format=counters")
		Expect(body).To(MatchJSON(fmt.Sprintf(
			`{"tasks":2, "ready":0, "timers":1, "descriptors":0, "poolQueue":0, "turns":2, "stalls":0, "busy":%d, "partial":false}`,
			inspect.Counters(l).Busy)))
	})

	It("serves a page that may load nothing from elsewhere, and that a name cannot break out of", func() {
		body, response := get(l, "")
		Expect(response).To(HaveHTTPHeaderWithValue("Content-Security-Policy", HavePrefix("default-src 'none';")))
		Expect(body).To(ContainSubstring("pwned"))
		Expect(body).NotTo(Or(ContainSubstring("<script>window"), ContainSubstring("<img"), ContainSubstring("://")))
	})

	DescribeTable("includes stacks only on request", func(query string) {
		plain, _ := get(l, query)
		Expect(plain).NotTo(ContainSubstring("suite_test.go"))
		stacked, _ := get(l, query+"&stacks=1")
		Expect(stacked).To(ContainSubstring("suite_test.go"))
	}, Entry("in text", "?format=text"), Entry("in JSON", "?format=json"), Entry("in the page", "?"))

	It("is found with and without the final slash of its pattern", func() {
		mux := http.NewServeMux()
		mux.Handle("/debug/aio/", inspect.Handler(l))
		server := httptest.NewServer(mux)
		defer server.Close()
		for _, path := range []string{"/debug/aio", "/debug/aio/"} {
			Expect(server.Client().Get(server.URL + path + "?format=text")).To(HaveHTTPBody(HavePrefix("tasks 2,")))
		}
	})

	DescribeTable("refuses a bad request, with the cure", func(method, query string, status int, cure string) {
		w := httptest.NewRecorder()
		inspect.Handler(l).ServeHTTP(w, httptest.NewRequest(method, "/"+query, nil))
		Expect(w).To(And(HaveHTTPStatus(status), HaveHTTPBody(ContainSubstring(cure))))
	},
		Entry("an unknown format", http.MethodGet, "?format=xml", http.StatusBadRequest, "use text, json or counters"),
		Entry("a bad stacks value", http.MethodGet, "?stacks=please", http.StatusBadRequest, "use stacks=1"),
		Entry("a POST", http.MethodPost, "", http.StatusMethodNotAllowed, "use GET"),
	)
})
