package main

import (
	"context"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/gather"
	"github.com/aio/aio/wait"
)

const (
	pageLimit     = time.Second            // for the whole page
	optionalLimit = 200 * time.Millisecond // for a part that the page can do without
	hedgeDelay    = 50 * time.Millisecond  // before the quote is asked for again
	quoteAttempts = 3
)

// Page is the answer to a request.
type Page struct {
	User    User               `json:"user"`
	Cart    Cart               `json:"cart"`
	Quote   Quote              `json:"quote"`
	Offers  Optional[[]Offer]  `json:"offers"`
	Notices Optional[[]Notice] `json:"notices"`
}

// Optional is a part of a page, or the reason why it is missing.
type Optional[T any] struct {
	Value   T      `json:"value,omitzero"`
	Missing string `json:"missing,omitzero"`
}

func optionalOf[T any](v T, err error) Optional[T] {
	if err != nil {
		return Optional[T]{Missing: err.Error()}
	}
	return Optional[T]{Value: v}
}

// page calls each back end as soon as its inputs are there. The offers need the user, and the quote needs the user and the
// cart. When the Timeout returns, it cancels the tasks that are left.
func (b backends) page(ctx context.Context, id string) (Page, error) {
	return async.Timeout(ctx, pageLimit, func(ctx context.Context) (p Page, err error) {
		user := async.Go(ctx, func(ctx context.Context) (User, error) { return b.user(ctx, id) })
		cart := func(ctx context.Context) (Cart, error) { return b.cart(ctx, id) }
		notices := async.Go(ctx, func(ctx context.Context) (Optional[[]Notice], error) { return optional(b.notices)(ctx, id) })
		offers := async.Then(ctx, user, optional(b.offers))
		offers.Ignore() // It fails only with the user's error, which All2 returns.
		if p.User, p.Cart, err = gather.All2(ctx, user.Await, cart); err != nil {
			return Page{}, err
		}
		quote := func(ctx context.Context, _ int) (Quote, error) { return b.quote(ctx, p.User, p.Cart) }
		if p.Quote, err = wait.Hedge(ctx, hedgeDelay, quoteAttempts, quote); err != nil {
			return Page{}, err
		}
		// These end by themselves when ctx does, and the page is then still worth sending.
		p.Offers, p.Notices, err = gather.Gather2(context.WithoutCancel(ctx), offers, notices)
		return p, err
	})
}

// optional gives fetch a time limit, and turns its failure into a missing part.
func optional[In, T any](fetch func(context.Context, In) (T, error)) func(context.Context, In) (Optional[T], error) {
	return func(ctx context.Context, in In) (Optional[T], error) {
		return optionalOf(async.Timeout(ctx, optionalLimit, func(ctx context.Context) (T, error) { return fetch(ctx, in) })), nil
	}
}
