package main

import (
	"errors"
	"io"
)

var (
	errQuit = errors.New("the client has quit")
	errHTTP = errors.New("hung up on an HTTP request; connect with a Redis client")
)

// session is one client's connection.
type session struct {
	db       *store
	conn     io.Reader
	requests requestReader
	replies  replyWriter
	over     error // why a command has ended the session
}

// serve answers conn's requests in order, until it ends, quits or breaks the protocol.
func serve(db *store, conn io.ReadWriter) error {
	s := &session{db: db, conn: conn, replies: replyWriter{to: conn}}
	s.requests.in.from = s
	for s.replies.err == nil {
		args, err := s.requests.next()
		if err != nil {
			return s.end(err)
		}
		if len(args) > 0 {
			s.execute(args[0], args[1:])
		}
		if s.over != nil {
			return s.end(s.over)
		}
	}
	return s.replies.err
}

// Read sends the replies so far before it waits for more requests. So a pipelined batch costs one read and one write,
// and no reply waits for the rest of a later request.
func (s *session) Read(p []byte) (int, error) {
	if err := s.replies.flush(); err != nil {
		return 0, err
	}
	return s.conn.Read(p)
}

func (s *session) end(err error) error {
	if _, ok := errors.AsType[protocolError](err); ok {
		s.replies.fail(err.Error())
		return s.replies.flush()
	} else if errors.Is(err, errQuit) {
		return s.replies.flush()
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
