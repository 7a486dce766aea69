package api

import (
	"context"

	"example.com/layers/domain"
	"github.com/aio/aio/async"
)

type Server struct {
	Orders domain.Orders
	Clock  domain.Clock
}

func (s *Server) Run(ctx context.Context, mailer domain.Mailer) {
	async.Spawn(ctx, func(ctx context.Context) error {
		s.Orders.Count()
		s.Clock.Tick()
		mailer.Send()
		async.ToGoroutine(ctx, func(context.Context) (int, error) { return 0, s.Orders.Save() })
		return s.Orders.Load()
	})
}

// Log and Backup are on the loop only if their caller is.
func Log(audit domain.Audit) { audit.Record() }

func Backup(archive domain.Archive) { archive.Pack() }
