package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// attempt is a request that a subscriber has received.
type attempt struct {
	ID, Body string
	At       time.Time
}

// subscriber is an HTTP server that records the attempts.
type subscriber struct {
	url string

	mu       sync.Mutex
	received []attempt
}

// newSubscriber starts a subscriber. If respond is not nil, it answers the attempts, which count from 1.
func newSubscriber(respond func(n int, w http.ResponseWriter, r *http.Request)) *subscriber {
	s := &subscriber{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The service was killed.
		}
		s.mu.Lock()
		s.received = append(s.received, attempt{r.Header.Get("Idempotency-Key"), string(body), time.Now()})
		n := len(s.received)
		s.mu.Unlock()
		if respond != nil {
			respond(n, w, r)
		}
	}))
	DeferCleanup(func() {
		// This closes the listener before the connections. Otherwise a new attempt could come in, hang, and hold up Close.
		_ = server.Config.Close()
		server.Close()
	})
	s.url = server.URL
	return s
}

func (s *subscriber) attempts() []attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received)
}

// ids returns the event of each attempt.
func (s *subscriber) ids() (ids []string) {
	for _, a := range s.attempts() {
		ids = append(ids, a.ID)
	}
	return ids
}

// until returns a way to respond that holds each attempt until release is closed or the service has left.
func until(release <-chan struct{}) func(int, http.ResponseWriter, *http.Request) {
	return func(_ int, _ http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}
}

func (p *process) subscribe(name, url string, rate int) {
	GinkgoHelper()
	settings := fmt.Sprintf(`{"url": %q, "rate": %d}`, url, rate)
	Expect(p.send("PUT", "/subscribers/"+name, settings)).To(Equal(answer{Status: http.StatusNoContent}))
}
