package webhooks

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/aio/aio/async"
	"github.com/aio/aio/examples/service/internal/store"
)

const (
	defaultRate = 100
	maxRate     = 100_000
)

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /events", s.endpoint(s.postEvent))
	mux.Handle("GET /events/{id}", s.endpoint(s.getEvent))
	mux.Handle("GET /subscribers", s.endpoint(s.listSubscribers))
	mux.Handle("PUT /subscribers/{name}", s.endpoint(s.putSubscriber))
	mux.Handle("DELETE /subscribers/{name}", s.endpoint(s.deleteSubscriber))
	mux.Handle("GET /progress", s.endpoint(s.watch))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	return mux
}

func (s *service) postEvent(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	id := r.Header.Get("Idempotency-Key")
	if id == "" {
		// The time comes first, so that new ids are neighbours in the database's index.
		id = fmt.Sprintf("%012x%016x", async.Now(ctx).UnixMilli(), async.Rand(ctx).Uint64())
	}
	if err := checkName("the Idempotency-Key", id); err != nil {
		return err
	}
	body, err := readJSON(w, r)
	if err != nil {
		return err
	}
	// The write goes on if the client leaves, so the senders and the watchers must still hear of it.
	outcome, err := s.store.Add(context.WithoutCancel(ctx), store.Event{ID: id, Body: string(body)})
	if err != nil {
		return err
	}
	async.Sometimes(ctx, "a client repeats an event that was stored", outcome == store.Repeated)
	switch outcome {
	case store.Conflict:
		return refuse(http.StatusConflict, "the Idempotency-Key %s belongs to an event with another body", id)
	case store.Added:
		s.eventAdded.Publish(struct{}{})
		s.progress.Publish(progress{Type: "accepted", Event: id})
	}
	w.Header().Set("Location", "/events/"+id)
	reply(w, http.StatusAccepted, map[string]string{"id": id})
	return nil
}

func (s *service) getEvent(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if err := checkName("an event's id", id); err != nil {
		return err
	}
	statuses, err := s.store.Statuses(r.Context(), id)
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "there is no event %s; one that has been delivered is kept for %v", id, s.Keep)
	}
	if err != nil {
		return err
	}
	reply(w, http.StatusOK, map[string][]store.Status{"deliveries": statuses})
	return nil
}

func (s *service) listSubscribers(w http.ResponseWriter, r *http.Request) error {
	type entry struct {
		store.Subscriber
		InFlight  int `json:"in_flight"`
		Delivered int `json:"delivered"`
		Failed    int `json:"failed"`
	}
	subscribers, err := s.store.Subscribers(r.Context())
	if err != nil {
		return err
	}
	entries := make([]entry, len(subscribers))
	for i, sub := range subscribers {
		entries[i].Subscriber = sub
		target, err := url.Parse(sub.URL)
		if err == nil {
			entries[i].URL = target.Redacted()
		}
		sn := s.senders[sub.Name]
		if sn != nil {
			entries[i].InFlight, entries[i].Delivered, entries[i].Failed = len(sn.inFlight), sn.delivered, sn.failed
		}
	}
	reply(w, http.StatusOK, entries)
	return nil
}

func (s *service) putSubscriber(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if err := checkName("a subscriber's name", name); err != nil {
		return err
	}
	body, err := readJSON(w, r)
	if err != nil {
		return err
	}
	sub, err := parseSubscriber(name, body)
	if err != nil {
		return err
	}
	if err := s.store.Subscribe(r.Context(), sub); err != nil {
		return err
	}
	s.subscribersChanged.Publish(struct{}{})
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func parseSubscriber(name string, body []byte) (store.Subscriber, error) {
	settings := struct {
		URL  string `json:"url"`
		Rate int    `json:"rate"`
	}{Rate: defaultRate}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&settings); err != nil {
		return store.Subscriber{}, refuse(http.StatusBadRequest, `send {"url": string, "rate": whole number}: %v`, err)
	}
	target, err := url.Parse(settings.URL)
	if err != nil || target.Hostname() == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return store.Subscriber{}, refuse(http.StatusBadRequest, "url must be a whole http:// or https:// URL")
	}
	if settings.Rate < 1 || settings.Rate > maxRate {
		return store.Subscriber{}, refuse(http.StatusBadRequest, "rate must be from 1 to %d attempts a second", maxRate)
	}
	// A URL's fragment is never sent, and it is the one part in which url.Parse lets a NUL through.
	target.Fragment = ""
	return store.Subscriber{Name: name, URL: target.String(), Rate: settings.Rate}, nil
}

func (s *service) deleteSubscriber(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if err := checkName("a subscriber's name", name); err != nil {
		return err
	}
	err := s.store.Unsubscribe(r.Context(), name)
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "there is no subscriber %s", name)
	}
	if err != nil {
		return err
	}
	s.subscribersChanged.Publish(struct{}{})
	w.WriteHeader(http.StatusNoContent)
	return nil
}
