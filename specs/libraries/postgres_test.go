package libraries_test

import (
	"context"
	"database/sql"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/gonet"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/bubbles"
	. "github.com/aio/aio/specs/internal/harness"
)

const queryCanceled = "57014" // PostgreSQL's SQLSTATE

// postgres is a PostgreSQL server made of tasks. The query "sleep 1s" takes that long, and returns its own text.
type postgres struct {
	sessions  uint32
	running   map[uint32]context.CancelFunc // by session
	cancelled int
}

func servePostgres(ctx context.Context) *postgres {
	p := &postgres{running: map[uint32]context.CancelFunc{}}
	l := Must(stream.Listen(ctx, "tcp", ":5432"))
	async.Spawn(ctx, func(ctx context.Context) error {
		return stream.Serve(ctx, l, func(ctx context.Context, c net.Conn) error {
			p.serve(ctx, pgproto3.NewBackend(c, c))
			return nil
		})
	})
	return p
}

func (p *postgres) serve(ctx context.Context, b *pgproto3.Backend) {
	switch first, _ := b.ReceiveStartupMessage(); first := first.(type) {
	case *pgproto3.StartupMessage:
		p.sessions++
		p.session(ctx, b, p.sessions)
	case *pgproto3.CancelRequest:
		if cancel := p.running[first.ProcessID]; cancel != nil {
			p.cancelled++
			cancel()
		}
	}
}

func (p *postgres) session(ctx context.Context, b *pgproto3.Backend, id uint32) {
	b.Send(&pgproto3.AuthenticationOk{})
	b.Send(&pgproto3.ParameterStatus{Name: "standard_conforming_strings", Value: "on"})
	b.Send(&pgproto3.ParameterStatus{Name: "client_encoding", Value: "UTF8"})
	b.Send(&pgproto3.BackendKeyData{ProcessID: id, SecretKey: []byte("1234")})
	for {
		b.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		if b.Flush() != nil {
			return
		}
		message, _ := b.Receive()
		query, ok := message.(*pgproto3.Query)
		if !ok {
			return
		}
		p.answer(ctx, b, id, query.String)
	}
}

func (p *postgres) answer(ctx context.Context, b *pgproto3.Backend, id uint32, query string) {
	length, _ := time.ParseDuration(strings.TrimPrefix(query, "sleep "))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.running[id] = cancel
	defer delete(p.running, id)
	if async.Sleep(ctx, length) != nil {
		b.Send(&pgproto3.ErrorResponse{Severity: "ERROR", Code: queryCanceled, Message: "cancelled"})
		return
	}
	b.Send(&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("query"), DataTypeOID: pgtype.TextOID}}})
	b.Send(&pgproto3.DataRow{Values: [][]byte{[]byte(query)}})
	b.Send(&pgproto3.CommandComplete{CommandTag: []byte("SELECT 1")})
}

func postgresConfig(ctx context.Context) *pgx.ConnConfig {
	config := Must(pgx.ParseConfig("postgres://app@server:5432/app?sslmode=disable&default_query_exec_mode=simple_protocol"))
	config.DialFunc = gonet.NewDialer(ctx).DialContext
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	return config
}

// openSQL returns a pool of two connections, which closes when the host goes down.
func openSQL(m Machine) *sql.DB {
	db := stdlib.OpenDB(*postgresConfig(m.Ctx))
	db.SetMaxOpenConns(2)
	context.AfterFunc(m.Ctx, func() { _ = db.Close() })
	return db
}

func querySQL(ctx context.Context, db *sql.DB, query string) (answer string, err error) {
	err = db.QueryRowContext(ctx, query).Scan(&answer)
	return answer, err
}

func sqlWorkload(ctx context.Context, j *journal) {
	client, server := twoMachines(ctx)
	servePostgres(server.Ctx)
	db := openSQL(client)
	concurrently(ctx, func(name string) {
		Expect(querySQL(ctx, db, name)).To(Equal(name))
		j.add(name)
	})
}

func pgxWorkload(ctx context.Context, j *journal) {
	client, server := twoMachines(ctx)
	servePostgres(server.Ctx)
	config := postgresConfig(client.Ctx)
	concurrently(ctx, func(name string) {
		conn := Must(pgx.ConnectConfig(ctx, config))
		defer conn.Close(ctx)
		var answer string
		Expect(conn.QueryRow(ctx, name).Scan(&answer)).To(Succeed())
		Expect(answer).To(Equal(name))
		j.add(name, conn.PgConn().PID())
	})
}

var _ = Describe("database/sql", func() {
	It("serves concurrent clients", workload(sqlWorkload).spec())

	It("makes a query wait when the pool has run out, until its deadline or a free connection", InBubbles(func(ctx context.Context) {
		client, server := twoMachines(ctx)
		database, db, start := servePostgres(server.Ctx), openSQL(client), time.Now()
		slow := func() { Must(querySQL(ctx, db, "sleep 10s")) }
		first, second := Beside(ctx, slow), Beside(ctx, slow)
		OffLoop(ctx, func() {
			time.Sleep(time.Second)
			timed, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			Expect(ErrOf(querySQL(timed, db, "too late"))).To(MatchError(context.DeadlineExceeded))
			Expect(querySQL(ctx, db, "patient")).To(Equal("patient"))
			Expect(time.Since(start)).To(BeAbout(10 * time.Second))
		})
		first()
		second()
		Expect(db.Stats().WaitCount).To(BeEquivalentTo(2))
		Expect(database.sessions).To(BeEquivalentTo(2))
	}))
})

var _ = Describe("pgx", func() {
	It("serves concurrent clients", workload(pgxWorkload).spec())

	It("times a query out, and dials a cancel request that reaches the server", InBubbles(func(ctx context.Context) {
		client, server := twoMachines(ctx)
		database := servePostgres(server.Ctx)
		OffLoop(ctx, func() {
			conn := Must(pgx.ConnectConfig(ctx, postgresConfig(client.Ctx)))
			start := time.Now()
			timed, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			Expect(ErrOf(conn.Exec(timed, "sleep 1h"))).To(MatchError(pgconn.Timeout, "pgconn.Timeout"))
			Expect(time.Since(start)).To(Equal(time.Second))
			<-conn.PgConn().CleanupDone()
		})
		Expect(database.cancelled).To(Equal(1))
	}))

	It("keeps the connection if it is set to wait for the cancel request", InBubbles(func(ctx context.Context) {
		client, server := twoMachines(ctx)
		servePostgres(server.Ctx)
		config := postgresConfig(client.Ctx)
		config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
			return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: time.Minute}
		}
		OffLoop(ctx, func() {
			conn := Must(pgx.ConnectConfig(ctx, config))
			defer conn.Close(ctx)
			timed, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			Expect(ErrOf(conn.Exec(timed, "sleep 1h"))).To(MatchError(ContainSubstring(queryCanceled)))
			Must(conn.Exec(ctx, "sleep 1s"))
		})
	}))
})
