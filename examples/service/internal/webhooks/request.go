package webhooks

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/aio/aio/async"
)

const (
	maxHeader   = 16 << 10
	maxBody     = 256 << 10
	maxRequests = 1024 // It counts the watchers too.
)

// A refusal is an error that the client is told about, with its status code.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return r.reason }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// endpoint makes a handler of fn. Any error but a refusal is the database's, so the client is told to try again.
func (s *service) endpoint(fn func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.requests++
		defer func() { s.requests-- }()
		err := s.admit(r)
		if err == nil {
			err = fn(w, r)
		}
		if err == nil {
			return
		}
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			s.logFailure(r.Context(), r.Pattern, err)
			refused = &refusal{http.StatusServiceUnavailable, "the database did not confirm the request; send it again"}
		}
		switch refused.status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", "Bearer")
		case http.StatusServiceUnavailable:
			w.Header().Set("Retry-After", "1")
		case http.StatusRequestTimeout, http.StatusRequestEntityTooLarge:
			w.Header().Set("Connection", "close") // Otherwise net/http would wait for the rest of the body.
		}
		reply(w, refused.status, map[string]string{"error": refused.reason})
	}
}

func (s *service) admit(r *http.Request) error {
	if s.Token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.Token)) != 1 {
		return refuse(http.StatusUnauthorized, "send the service's token, as Authorization: Bearer TOKEN")
	}
	// A page can point its own name at this machine, and the browser then takes the service for that page's origin.
	if s.Token == "" && isDomainName(r.Host) {
		return refuse(http.StatusForbidden, "a service without a token has no domain name; use localhost or its IP address")
	}
	// A browser lets any page open a WebSocket to any host, this machine included.
	origin := r.Header.Get("Origin")
	if origin != "" {
		page, err := url.Parse(origin)
		if err != nil || page.Host != r.Host {
			return refuse(http.StatusForbidden, "the request comes from a page of another origin")
		}
	}
	if s.requests > maxRequests {
		return refuse(http.StatusServiceUnavailable, "%d requests are under way already; send it again", maxRequests)
	}
	return nil
}

// isDomainName reports whether a Host header has a name that public DNS could serve.
func isDomainName(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return strings.Contains(host, ".") && net.ParseIP(host) == nil
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}

// readJSON returns the request's body if that is one JSON value of at most maxBody bytes, and arrives in time.
func readJSON(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "application/json" {
		return nil, refuse(http.StatusUnsupportedMediaType, "send the body with Content-Type: application/json")
	}
	body, err := async.Timeout(r.Context(), peerTimeout, func(context.Context) ([]byte, error) {
		return io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	})
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes", maxBody)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body did not arrive within %v", peerTimeout)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	case !utf8.Valid(body):
		return nil, refuse(http.StatusBadRequest, "the body is not UTF-8")
	}
	err = json.Unmarshal(body, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, refuse(http.StatusBadRequest, "the body is not JSON: %v, at byte %d", syntax, syntax.Offset)
	}
	return body, nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$`)

// checkName refuses what could not stand in a path or a header as it is.
func checkName(what, name string) error {
	if !namePattern.MatchString(name) {
		return refuse(http.StatusBadRequest, "%s must be 1 to 128 letters, digits or . _ : - and start with a letter or digit", what)
	}
	return nil
}
