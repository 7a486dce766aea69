package main

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/aio/aio/async"
)

var demoUsers = map[string]User{"ada": {"Ada", "gold"}, "bob": {"Bob", "basic"}}

// demo stands in for the five back ends. Each call takes the time that delay gives for its back end's name.
func demo(delay func(name string) time.Duration) http.Handler {
	mux := http.NewServeMux()
	serve := func(name string, answer func(*http.Request) (v any, found bool)) {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			if err := async.Sleep(r.Context(), delay(name)); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			} else if v, found := answer(r); found {
				_ = json.NewEncoder(w).Encode(v) // This fails only if the client has left.
			} else {
				http.NotFound(w, r)
			}
		})
	}
	serve("user", func(r *http.Request) (any, bool) {
		u, found := demoUsers[r.FormValue("id")]
		return u, found
	})
	serve("cart", func(*http.Request) (any, bool) { return Cart{Items: []string{"tea", "cups"}}, true })
	serve("notices", func(*http.Request) (any, bool) { return []Notice{{"Your parcel is on its way"}}, true })
	serve("offers", func(r *http.Request) (any, bool) { return []Offer{{"a " + r.FormValue("tier") + " teapot"}}, true })
	serve("quote", func(r *http.Request) (any, bool) {
		items, err := strconv.Atoi(r.FormValue("items"))
		if r.FormValue("tier") == "gold" {
			return Quote{Cents: 400 * items}, err == nil
		}
		return Quote{Cents: 500 * items}, err == nil
	})
	return mux
}

// sometimesSlow has one call in four hang, among those that a page can hedge or do without.
func sometimesSlow(name string) time.Duration {
	if name != "user" && name != "cart" && rand.IntN(4) == 0 {
		return time.Minute
	}
	return 10 * time.Millisecond
}
