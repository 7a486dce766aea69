package main

import (
	"context"

	"example.com/layers/api"
	"example.com/layers/db"
	"github.com/aio/aio/async"
)

type notifier interface{ notify() }

type quick struct{}

func (quick) notify() {}

type slow chan int

func (s slow) notify() { <-s }

func main() {
	orders, _ := db.Open()
	s := &api.Server{Orders: orders} // want `^this value's domain.Orders.Load, called at api.go:21, blocks the loop \(time.Sleep at db.go:13\)`
	api.Backup(db.Disk{})
	async.Run(context.Background(), func(ctx context.Context) error {
		s.Run(ctx, db.NewMailer()) // want `domain.Mailer.Send, called at api.go:19,`
		api.Log(db.Disk{})         // want `domain.Audit.Record, called at api.go:26,`
		for _, n := range []notifier{quick{}, slow(nil)} {
			n.notify() // want `^main.notifier.notify blocks the loop \(channel receive at main.go:19\)`
		}
		return nil
	})
}
