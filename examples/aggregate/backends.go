package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// The answers of the five back ends.
type (
	User struct {
		Name string `json:"name"`
		Tier string `json:"tier"`
	}
	Cart struct {
		Items []string `json:"items"`
	}
	Quote struct {
		Cents int `json:"cents"`
	}
	Offer struct {
		Item string `json:"item"`
	}
	Notice struct {
		Text string `json:"text"`
	}
)

// backends is the calls that a page is made from. A test may replace any of them.
type backends struct {
	user    func(ctx context.Context, id string) (User, error)
	cart    func(ctx context.Context, id string) (Cart, error)
	notices func(ctx context.Context, id string) ([]Notice, error)
	offers  func(context.Context, User) ([]Offer, error)
	quote   func(context.Context, User, Cart) (Quote, error)
}

// overHTTP returns back ends that are under one base URL. With a client from web.NewClient, each call suspends its task.
func overHTTP(client *http.Client, base string) backends {
	return backends{
		user: func(ctx context.Context, id string) (User, error) {
			return getJSON[User](ctx, client, base, "user", url.Values{"id": {id}})
		},
		cart: func(ctx context.Context, id string) (Cart, error) {
			return getJSON[Cart](ctx, client, base, "cart", url.Values{"id": {id}})
		},
		notices: func(ctx context.Context, id string) ([]Notice, error) {
			return getJSON[[]Notice](ctx, client, base, "notices", url.Values{"id": {id}})
		},
		offers: func(ctx context.Context, u User) ([]Offer, error) {
			return getJSON[[]Offer](ctx, client, base, "offers", url.Values{"tier": {u.Tier}})
		},
		quote: func(ctx context.Context, u User, c Cart) (Quote, error) {
			return getJSON[Quote](ctx, client, base, "quote", url.Values{"tier": {u.Tier}, "items": {strconv.Itoa(len(c.Items))}})
		},
	}
}

var errNotFound = errors.New("not found")

// maxAnswer bounds the bytes that are read from a back end. A longer answer is an error.
const maxAnswer = 1 << 20

func getJSON[T any](ctx context.Context, client *http.Client, base, name string, query url.Values) (v T, err error) {
	defer func() {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err // A page's reader has no use for the back end's URL.
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/"+name+"?"+query.Encode(), nil)
	if err != nil {
		return v, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return v, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswer))
	switch {
	case err != nil:
		return v, err
	case resp.StatusCode == http.StatusNotFound:
		return v, errNotFound
	case resp.StatusCode != http.StatusOK:
		return v, errors.New(resp.Status)
	}
	err = json.Unmarshal(body, &v)
	return v, err
}
