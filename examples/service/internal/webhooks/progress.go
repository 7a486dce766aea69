package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gobwas/ws"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/queue"
	"github.com/aio/aio/timeout"
)

const (
	watcherBacklog = 1024 // A watcher that falls further behind loses the oldest messages.
	pingInterval   = 30 * time.Second
)

// progress is one message on the WebSocket.
type progress struct {
	Type       string `json:"type"` // It is "accepted", "delivered" or "failed".
	Event      string `json:"event"`
	Subscriber string `json:"subscriber,omitempty"`
	Attempt    int    `json:"attempt,omitempty"`
	Error      string `json:"error,omitempty"`
	Missed     int    `json:"missed,omitempty"` // This watcher lost so many messages just before this one.
}

// watch streams progress over a WebSocket. Package ws starts no goroutine and takes no lock, so it works in a task.
func (s *service) watch(w http.ResponseWriter, r *http.Request) error {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		w.Header().Set("Upgrade", "websocket")
		return refuse(http.StatusUpgradeRequired, "connect with a WebSocket client")
	}
	news := s.progress.Subscribe(watcherBacklog)
	defer news.Close()
	conn, buffered, _, err := ws.UpgradeHTTP(r, w)
	if conn != nil {
		defer conn.Close()
	}
	if err != nil {
		return nil // UpgradeHTTP has told the client why.
	}

	// Only this task writes, so frames cannot interleave. Every error here means that the watcher has gone.
	replies := queue.New[ws.Frame](r.Context(), 1)
	_ = async.WithGroup(r.Context(), func(ctx context.Context, g *async.Group) error {
		g.Spawn(func(ctx context.Context) error { return readFrames(ctx, buffered, replies) })
		defer g.Cancel()
		return writeFrames(ctx, conn, news, replies)
	})
	return nil
}

// writeFrames sends the news, the replies and pings, until it has sent a close frame.
func writeFrames(ctx context.Context, conn net.Conn, news *queue.Subscription[progress], replies *queue.Queue[ws.Frame]) error {
	var frame ws.Frame
	missed := 0
	cases := []async.Case{
		news.GetCase(func(p progress, ok bool) error {
			if !ok {
				frame = closeFrame(ws.StatusGoingAway, "the service is stopping")
				return nil
			}
			p.Missed = news.Missed() - missed
			missed += p.Missed
			text, err := json.Marshal(p)
			frame = ws.NewTextFrame(text)
			return err
		}),
		replies.GetCase(func(f ws.Frame, _ bool) error {
			frame = f
			return nil
		}),
		async.TimerCase(pingInterval, func() error {
			frame = ws.NewPingFrame(nil)
			return nil
		}),
	}
	for frame.Header.OpCode != ws.OpClose {
		if err := async.Select(ctx, cases...); err != nil {
			return err
		}
		err := timeout.Do(ctx, peerTimeout, func(context.Context) error {
			_, err := conn.Write(ws.MustCompileFrame(frame))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readFrames answers a watcher's pings, until the watcher closes or sends anything but a control frame.
func readFrames(ctx context.Context, in io.Reader, replies *queue.Queue[ws.Frame]) error {
	for {
		header, err := ws.ReadHeader(in)
		if err != nil {
			return err
		}
		if err := ws.CheckHeader(header, ws.StateServerSide); err != nil {
			return replies.Put(ctx, closeFrame(ws.StatusProtocolError, err.Error()))
		}
		if !header.OpCode.IsControl() {
			return replies.Put(ctx, closeFrame(ws.StatusUnsupportedData, "this WebSocket takes no messages"))
		}
		payload := make([]byte, header.Length) // CheckHeader allows a control frame 125 bytes.
		if _, err := io.ReadFull(in, payload); err != nil {
			return err
		}
		ws.Cipher(payload, header.Mask, 0)
		switch header.OpCode {
		case ws.OpClose:
			return replies.Put(ctx, answerClose(payload))
		case ws.OpPing:
			if err := replies.Put(ctx, ws.NewPongFrame(payload)); err != nil {
				return err
			}
		}
	}
}

// answerClose returns the answer to a close frame, whose payload must be empty, or a code that may be sent and a UTF-8 reason.
func answerClose(payload []byte) ws.Frame {
	err := ws.CheckCloseFrameData(ws.ParseCloseFrameData(payload))
	switch {
	case err == nil || len(payload) == 0:
		return closeFrame(ws.StatusNormalClosure, "")
	case errors.Is(err, ws.ErrProtocolInvalidUTF8):
		return closeFrame(ws.StatusInvalidFramePayloadData, err.Error())
	default:
		return closeFrame(ws.StatusProtocolError, err.Error())
	}
}

func closeFrame(code ws.StatusCode, reason string) ws.Frame {
	return ws.NewCloseFrame(ws.NewCloseFrameBody(code, reason))
}
