//go:build !unix

package system

import (
	"errors"
	"time"

	"github.com/aio/aio/internal/turn"
)

// Selector does not exist on this system. The type lets the loop compile; NewSelector never returns one.
type Selector struct{}

// NewSelector fails with errors.ErrUnsupported.
func NewSelector(*turn.Core) (*Selector, error) { return nil, errors.ErrUnsupported }

// AddLevel fails with errors.ErrUnsupported.
func (*Selector) AddLevel(int, Events, Handler) (*Entry, error) { return nil, errors.ErrUnsupported }

// SetInterest fails with errors.ErrUnsupported.
func (*Selector) SetInterest(*Entry, Events) error { return errors.ErrUnsupported }

// Remove does nothing.
func (*Selector) Remove(*Entry) {}

// Poll fails with errors.ErrUnsupported.
func (*Selector) Poll() error { return errors.ErrUnsupported }

// Idle fails with errors.ErrUnsupported.
func (*Selector) Idle(time.Duration) error { return errors.ErrUnsupported }

// Close does nothing.
func (*Selector) Close() error { return nil }
