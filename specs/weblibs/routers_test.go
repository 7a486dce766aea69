package weblibs_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/lock"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/async/web"
	. "github.com/aio/aio/specs/internal/harness"
)

// meeting makes handlers wait for each other, which they can only do as tasks that suspend.
type meeting struct {
	names   map[string]bool
	barrier *lock.Barrier
}

func newMeeting(ctx context.Context, size int) meeting {
	return meeting{names: map[string]bool{}, barrier: lock.NewBarrier(ctx, size)}
}

// join returns how many have come, once all have.
func (m meeting) join(ctx context.Context, name string) int {
	m.names[name] = true
	Expect(m.barrier.Wait(ctx)).To(Succeed())
	return len(m.names)
}

var _ = Describe("gin in a task", func() {
	newEngine := func(logs io.Writer) *gin.Engine {
		gin.SetMode(gin.ReleaseMode)
		engine := gin.New()
		engine.Use(gin.LoggerWithWriter(logs), gin.RecoveryWithWriter(logs))
		return engine
	}

	itAlways("routes, binds JSON and answers, in handlers that share a map", func(ctx context.Context) {
		engine, m := newEngine(io.Discard), newMeeting(ctx, 3)
		engine.POST("/rooms/:room", func(c *gin.Context) {
			var guest struct {
				Name string `binding:"required"`
			}
			if c.BindJSON(&guest) == nil {
				present := m.join(c.Request.Context(), guest.Name)
				c.JSON(http.StatusCreated, gin.H{"room": c.Param("room"), "present": present})
			}
		})
		s := serve(ctx, engine)
		Expect(inParallel(ctx, 3, func(_ context.Context, i int) string {
			return s.ask("POST", fmt.Sprint("/rooms/", i), fmt.Sprintf(`{"name": "guest %d"}`, i))
		})).To(HaveExactElements(`201 {"present":3,"room":"0"}`, `201 {"present":3,"room":"1"}`, `201 {"present":3,"room":"2"}`))
		Expect(s.ask("POST", "/rooms/0", "{}")).To(Equal("400"))
		Expect(s.ask("GET", "/nowhere", "")).To(Equal("404 404 page not found"))
	})

	itAlways("recovers from a panic after an await, and logs it", func(ctx context.Context) {
		var logs bytes.Buffer
		engine := newEngine(&logs)
		engine.GET("/", func(c *gin.Context) {
			Pause(c.Request.Context(), moment)
			panic(ErrBoom)
		})
		Expect(serve(ctx, engine).ask("GET", "/", "")).To(Equal("500"))
		Expect(logs.String()).To(And(ContainSubstring("boom"), ContainSubstring("| 500 |")))
	})

	itAlways("streams server-sent events until the client leaves", func(ctx context.Context) {
		engine, events, left := newEngine(io.Discard), queue.New[int](ctx, 1), lock.NewEvent(ctx)
		engine.GET("/", func(c *gin.Context) {
			defer left.Set()
			c.Stream(func(io.Writer) bool {
				n, err := events.Get(c.Request.Context())
				c.SSEvent("count", n)
				return err == nil
			})
		})
		Expect(events.Put(ctx, 0)).To(Succeed())
		resp := serve(ctx, engine).send("GET", "/", "")
		for n := range 3 {
			ExpectText(resp.Body, fmt.Sprintf("event:count\ndata:%d\n\n", n))
			Expect(events.Put(ctx, n+1)).To(Succeed())
		}
		Expect(resp.Body.Close()).To(Succeed())
		Expect(left.Wait(ctx)).To(Succeed())
	})
})

var _ = Describe("chi in a task", func() {
	itAlways("routes through RequestID, Logger, Recoverer and Compress, to handlers that share a map", func(ctx context.Context) {
		var logs bytes.Buffer
		router, m, padding := chi.NewRouter(), newMeeting(ctx, 3), strings.Repeat(".", 100_000)
		logger := middleware.RequestLogger(&middleware.DefaultLogFormatter{Logger: log.New(&logs, "", 0), NoColor: true})
		router.Use(middleware.RequestID, logger, middleware.Recoverer, middleware.Compress(1))
		router.Get("/guests/{name}", func(w http.ResponseWriter, r *http.Request) {
			present := m.join(r.Context(), middleware.GetReqID(r.Context()))
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, chi.URLParam(r, "name"), " of ", present)
			w.(http.Flusher).Flush()
			WriteText(w, padding)
		})
		s := serve(ctx, router)
		Expect(inParallel(ctx, 3, func(_ context.Context, i int) string {
			resp := s.send("GET", fmt.Sprint("/guests/", i), "")
			defer resp.Body.Close()
			Expect(resp.Uncompressed).To(BeTrue())
			return strings.TrimSuffix(string(Must(io.ReadAll(resp.Body))), padding)
		})).To(HaveExactElements("0 of 3", "1 of 3", "2 of 3"))
		Expect(strings.Count(logs.String(), " - 200 ")).To(Equal(3))
	})

	itAlways("ends an await through its Timeout", func(ctx context.Context) {
		router := chi.NewRouter()
		router.With(middleware.Timeout(moment)).Get("/", func(_ http.ResponseWriter, r *http.Request) {
			Expect(Forever(r.Context())).To(MatchError(context.DeadlineExceeded))
		})
		Expect(serve(ctx, router).ask("GET", "/", "")).To(Equal("504"))
	})

	itOnBothNetworks("limits tasks through Throttle, which waits and so stands outside web.Handler", func(ctx context.Context) {
		router, entered, release := chi.NewRouter(), lock.NewEvent(ctx), lock.NewEvent(ctx)
		router.Use(middleware.Throttle(1), func(next http.Handler) http.Handler { return web.Handler(ctx, next) })
		router.Get("/{name}", func(w http.ResponseWriter, r *http.Request) {
			entered.Set()
			Expect(release.Wait(r.Context())).To(Succeed())
			WriteText(w, chi.URLParam(r, "name"))
		})
		s := serve(ctx, router, web.Unwrapped())
		first := async.Go(ctx, func(context.Context) (string, error) { return s.ask("GET", "/first", ""), nil })
		Expect(entered.Wait(ctx)).To(Succeed())
		Expect(s.ask("GET", "/second", "")).To(HavePrefix("429"))
		release.Set()
		Expect(first.Await(ctx)).To(Equal("200 first"))
	})
})
