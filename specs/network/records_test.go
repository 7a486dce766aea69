package network_test

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"encoding/hex"
	"net"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/aio/aio/async"
	"github.com/aio/aio/async/stream"
	. "github.com/aio/aio/specs/internal/harness"
)

// Content types of RFC 8446, section 5.1.
const handshakeMessage, applicationData = 22, 23

// forgedSession is a TLS 1.3 session in which a spec writes the client's records itself, since crypto/tls has no call
// that asks for a key update. The client's keys come from its key log.
type forgedSession struct {
	client, server *stream.TLSConn
	raw            net.Conn // under client
	wire           *tap     // under server

	secret   []byte
	sequence uint64
}

func newForgedSession(ctx context.Context) *forgedSession {
	a, b := tcpPair(ctx)
	s := &forgedSession{raw: a, wire: &tap{Conn: b, ctx: ctx}}
	server := async.Go(ctx, func(ctx context.Context) (*stream.TLSConn, error) {
		return stream.TLSServer(ctx, s.wire, serverConfig())
	})
	var keyLog strings.Builder
	cfg := clientConfig()
	cfg.KeyLogWriter = &keyLog
	s.client, s.server = Must(stream.TLSClient(ctx, a, cfg)), Must(server.Await(ctx))
	if s.client.ConnectionState().CipherSuite != tls.TLS_AES_128_GCM_SHA256 {
		Skip("this processor makes crypto/tls prefer a cipher that the standard library does not export")
	}
	s.secret = Must(hex.DecodeString(regexp.MustCompile(`CLIENT_TRAFFIC_SECRET_0 \w+ (\w+)`).FindStringSubmatch(keyLog.String())[1]))
	return s
}

// expand is HKDF-Expand-Label (section 7.1).
func (s *forgedSession) expand(label string, size byte) []byte {
	label = "tls13 " + label
	out, err := hkdf.Expand(sha256.New, s.secret, string([]byte{0, size, byte(len(label))})+label+"\x00", int(size))
	if err != nil {
		Fail(err.Error())
	}
	return out
}

// seal returns the client's next record (section 5.2).
func (s *forgedSession) seal(contentType byte, content []byte) []byte {
	block, _ := aes.NewCipher(s.expand("key", 16)) // neither can fail with these sizes
	aead, _ := cipher.NewGCM(block)
	nonce := s.expand("iv", 12)
	binary.BigEndian.PutUint64(nonce[4:], binary.BigEndian.Uint64(nonce[4:])^s.sequence)
	s.sequence++
	header := binary.BigEndian.AppendUint16([]byte{applicationData, 3, 3}, uint16(len(content)+1+aead.Overhead()))
	return append(header, aead.Seal(nil, nonce, append(content, contentType), header)...)
}

// updateKey returns a KeyUpdate that asks for one in return, and moves on to the next key (section 4.6.3).
func (s *forgedSession) updateKey() []byte {
	record := s.seal(handshakeMessage, []byte{24, 0, 0, 1, 1})
	s.secret, s.sequence = s.expand("traffic upd", 32), 0
	return record
}
