package blocking

import (
	"context"
	"crypto/tls"
	"database/sql"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	"github.com/aio/aio/async/subprocess"
)

func blockingCalls(ctx context.Context, wg *sync.WaitGroup, cond *sync.Cond, tcp *net.TCPConn, l *net.TCPListener, db *sql.DB) {
	async.Spawn(ctx, func(context.Context) error {
		time.Sleep(1)                               // want `^time.Sleep blocks the loop; use async.Sleep$`
		defer wg.Wait()                             // want `sync.WaitGroup.Wait blocks the loop; use async.WithGroup`
		cond.Wait()                                 // want `sync.Cond.Wait blocks the loop; use lock.Cond`
		net.Dial("tcp", "")                         // want `net.Dial blocks the loop; use stream.Dial`
		new(net.Dialer).DialContext(ctx, "tcp", "") // want `net.Dialer.DialContext blocks`
		net.LookupHost("")                          // want `net.LookupHost blocks`
		tcp.Read(nil)                               // want `Read blocks the loop; use a connection from package stream`
		l.Accept()                                  // want `net.TCPListener.Accept blocks`
		http.Get("")                                // want `http.Get blocks the loop; call it through async.ToGoroutine`
		http.DefaultClient.Do(nil)                  // want `http.Client.Do blocks`
		http.ListenAndServe("", nil)                // want `http.ListenAndServe blocks`
		rows, _ := db.Query("")                     // want `sql.DB.Query blocks`
		rows.Next()                                 // want `sql.Rows.Next blocks`
		exec.Command("").Run()                      // want `exec.Cmd.Run blocks the loop; use subprocess.Start`
		exec.Command("").Output()                   // want `exec.Cmd.Output blocks the loop; use subprocess.Communicate`
		new(os.Process).Wait()                      // want `os.Process.Wait blocks the loop; use subprocess.Start`
		tls.Dial("tcp", "", nil)                    // want `tls.Dial blocks the loop; use stream.Dial and stream.TLSClient`
		return nil
	})
}

func lookAlikes(ctx context.Context, wg *sync.WaitGroup, tcp *net.TCPConn, c net.Conn, l net.Listener, s *stream.Conn, p *subprocess.Process) {
	async.Spawn(ctx, func(ctx context.Context) error {
		wg.Add(1)
		wg.Done()
		net.ParseIP("")
		net.SplitHostPort("")
		net.ResolveTCPAddr("tcp", "127.0.0.1:0")
		net.Listen("tcp", "127.0.0.1:0")
		tcp.SetNoDelay(true)
		tcp.Close()
		req, _ := http.NewRequest("GET", "", nil)
		req.Header.Get("")
		http.NewServeMux().HandleFunc("", func(http.ResponseWriter, *http.Request) { time.Sleep(1) })
		db, _ := sql.Open("", "")
		db.SetMaxOpenConns(1)
		exec.Command("").StdoutPipe()
		c.Read(nil)
		l.Accept()
		io.ReadAll(c)
		s.Read(nil)
		p.Wait(ctx)
		async.Now(ctx)

		time := clock{}
		time.Sleep(1)
		return nil
	})
}

type clock struct{}

func (clock) Sleep(int) {}
