package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/asyncspec"
	"github.com/aio/aio/async/asynctest"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/gather"
)

func TestRooms(t *testing.T) { asyncspec.RunSpecs(t, "Rooms") }

const shards = 3

func must[T any](v T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return v
}

// site is the production wiring on three shards.
type site struct {
	addr   string
	server *async.Task[struct{}]
	conns  []net.Conn
}

func start(ctx context.Context) *site {
	addr := async.NewFuture[string](ctx)
	server := async.Spawn(ctx, func(ctx context.Context) error {
		return serve(ctx, "127.0.0.1:0", shards, func(a string) { _ = addr.SetResult(a) })
	})
	return &site{addr: must(addr.Await(ctx)), server: server}
}

// reply is a response, whose body is read from a connection of its own.
type reply struct {
	*http.Response
	conn  net.Conn
	lines *bufio.Reader
}

// request dials for each request, so that the seed chooses the shard that it arrives on. It uses no goroutine, so a run replays.
func (s *site) request(ctx context.Context, method, path, body string, header ...string) reply {
	GinkgoHelper()
	conn := must(stream.Dial(ctx, "tcp", s.addr))
	s.conns = append(s.conns, conn)
	must(fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: rooms\r\n%sContent-Length: %d\r\n\r\n%s",
		method, path, strings.Join(header, ""), len(body), body))
	resp := must(http.ReadResponse(bufio.NewReader(conn), nil))
	return reply{resp, conn, bufio.NewReader(resp.Body)}
}

func (s *site) join(ctx context.Context, room string) reply {
	GinkgoHelper()
	member := s.request(ctx, "GET", "/rooms/"+room, "")
	Expect(member.Status).To(Equal("200 OK"))
	return member
}

func (s *site) say(ctx context.Context, room, text string) (status int) {
	r := s.request(ctx, "POST", "/rooms/"+room, text)
	r.conn.Close()
	return r.StatusCode
}

func (s *site) list(ctx context.Context) (members map[string]int) {
	Expect(json.NewDecoder(s.request(ctx, "GET", "/rooms", "").Body).Decode(&members)).To(Succeed())
	return members
}

// next returns the member's next message.
func (r reply) next() (text string) {
	GinkgoHelper()
	data, _ := strings.CutPrefix(must(r.lines.ReadString('\n')), "data: ")
	Expect(json.Unmarshal([]byte(data), &text)).To(Succeed())
	Expect(r.lines.ReadString('\n')).To(Equal("\n"))
	return text
}

var _ = Describe("Rooms on three shards", func() {
	var s *site
	asyncspec.BeforeEach(func(ctx context.Context) { s = start(ctx) })
	asyncspec.AfterEach(func(context.Context) {
		for _, conn := range s.conns {
			conn.Close()
		}
	})

	asyncspec.It("give a room's members the same messages in the same order, and other rooms none", func(ctx context.Context) {
		members, outsider := []reply{s.join(ctx, "lobby"), s.join(ctx, "lobby"), s.join(ctx, "lobby")}, s.join(ctx, "attic")
		said := []string{"one", "two", "three", "four"}
		Expect(gather.Map(ctx, len(said), said, func(ctx context.Context, text string) (int, error) {
			return s.say(ctx, "lobby", text), nil
		})).To(HaveEach(http.StatusOK))
		heard := make([][]string, len(members))
		for i, member := range members {
			for range said {
				heard[i] = append(heard[i], member.next())
			}
		}
		Expect(heard[0]).To(ConsistOf(said))
		Expect(heard).To(HaveEach(heard[0]))
		s.say(ctx, "attic", "first")
		Expect(outsider.next()).To(Equal("first"))
	}, asyncspec.Seeds(30))

	asyncspec.It("count the members of every shard, and forget a room when its last has left", func(ctx context.Context) {
		want := map[string]int{}
		var members []reply
		for i := range 12 {
			room := fmt.Sprint("room", i%8)
			members = append(members, s.join(ctx, room))
			want[room]++
		}
		Expect(s.list(ctx)).To(Equal(want))
		for _, member := range members {
			member.conn.Close()
		}
		asyncspec.Eventually(ctx, s.list).Should(BeEmpty())
		Expect(s.say(ctx, "room0", "anyone?")).To(Equal(http.StatusNotFound))
	}, asyncspec.Seeds(10))

	asyncspec.It("keep no member who hangs up while joining", func(ctx context.Context) {
		for range 4 {
			conn := must(stream.Dial(ctx, "tcp", s.addr))
			must(io.WriteString(conn, "GET /rooms/lobby HTTP/1.1\r\nHost: rooms\r\n\r\n"))
			conn.Close()
		}
		Expect(async.Sleep(ctx, time.Second)).To(Succeed())
		Expect(s.list(ctx)).To(BeEmpty())
	}, asyncspec.Seeds(30))

	asyncspec.It("keep a message's line breaks inside its event", func(ctx context.Context) {
		const text = "a\r\n\r\ndata: \"forged\"\n\n"
		member := s.join(ctx, "lobby")
		s.say(ctx, "lobby", text)
		Expect(member.next()).To(Equal(text))
	})

	asyncspec.It("refuse a long name, a long message, and a message from another site's page", func(ctx context.Context) {
		s.join(ctx, strings.Repeat("x", maxName))
		Expect(s.request(ctx, "GET", "/rooms/"+strings.Repeat("x", maxName+1), "").StatusCode).To(Equal(http.StatusBadRequest))
		s.join(ctx, "lobby")
		Expect(s.say(ctx, "lobby", strings.Repeat("x", maxMessage))).To(Equal(http.StatusOK))
		Expect(s.say(ctx, "lobby", strings.Repeat("x", maxMessage+1))).To(Equal(http.StatusRequestEntityTooLarge))
		Expect(s.request(ctx, "POST", "/rooms/lobby", "hi", "Sec-Fetch-Site: cross-site\r\n").StatusCode).To(Equal(http.StatusForbidden))
	})

	asyncspec.It("refuse a member of a full room, until another leaves", func(ctx context.Context) {
		first := s.join(ctx, "lobby")
		for range maxMembers - 1 {
			s.join(ctx, "lobby")
		}
		join := func(ctx context.Context) int { return s.request(ctx, "GET", "/rooms/lobby", "").StatusCode }
		Expect(join(ctx)).To(Equal(http.StatusServiceUnavailable))
		first.conn.Close()
		asyncspec.Eventually(ctx, join).Should(Equal(http.StatusOK))
	})

	asyncspec.It("open no more rooms than their shards hold", func(ctx context.Context) {
		refused := 0
		for i := range shards*maxRooms + 300 {
			if s.request(ctx, "GET", fmt.Sprint("/rooms/", i), "").StatusCode == http.StatusServiceUnavailable {
				refused++
			}
		}
		Expect(refused).To(Equal(300))
		Expect(s.list(ctx)).To(HaveLen(shards * maxRooms))
	})

	asyncspec.It("drain: streams end properly at once, and a message that is on its way is answered", func(ctx context.Context) {
		members := []reply{s.join(ctx, "lobby"), s.join(ctx, "attic"), s.join(ctx, "cellar")}
		speaker := must(stream.Dial(ctx, "tcp", s.addr))
		defer speaker.Close()
		must(io.WriteString(speaker, "POST /rooms/lobby HTTP/1.1\r\nHost: rooms\r\nContent-Length: 4\r\n\r\nla"))
		Expect(async.Sleep(ctx, time.Second)).To(Succeed())

		s.server.Cancel()
		for _, member := range members {
			Expect(io.ReadAll(member.lines)).To(BeEmpty())
		}
		Expect(async.Sleep(ctx, time.Second)).To(Succeed())
		Expect(s.server).To(asyncspec.BePending())
		must(io.WriteString(speaker, "te"))
		Expect(must(http.ReadResponse(bufio.NewReader(speaker), nil)).StatusCode).To(Equal(http.StatusNotFound))
		asyncspec.Eventually(ctx, s.server).Within(2 * time.Second).Should(asyncspec.BeCancelled())
	}, asyncspec.Seeds(30))
})

// This runs without asynctest.Goroutines, under which the server would buffer megabytes for the member.
var _ = It("A member who falls behind is cut off, and holds up nobody else", func() {
	asynctest.Run(GinkgoT(), func(ctx context.Context) error {
		s := start(ctx)
		slow, quick := s.join(ctx, "lobby"), s.join(ctx, "lobby")
		for i := range 400 {
			text := fmt.Sprintf("%4000d", i)
			s.say(ctx, "lobby", text)
			Expect(quick.next()).To(Equal(text))
		}
		_, err := io.Copy(io.Discard, slow.lines)
		Expect(err).To(HaveOccurred())
		asyncspec.Eventually(ctx, s.list).Should(Equal(map[string]int{"lobby": 1}))
		return nil
	})
})
