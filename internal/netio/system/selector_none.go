//go:build !unix

package system

import (
	"errors"
	"time"
)

// Selector does not exist on this system. The type lets the loop compile; New never returns one.
type Selector struct{}

// NewSelector fails with errors.ErrUnsupported.
func NewSelector() (*Selector, error) { return nil, errors.ErrUnsupported }

// Len returns zero.
func (*Selector) Len() int { return 0 }

// AddLevel fails with errors.ErrUnsupported.
func (*Selector) AddLevel(int, Events, Handler) (*Entry, error) { return nil, errors.ErrUnsupported }

// SetInterest fails with errors.ErrUnsupported.
func (*Selector) SetInterest(*Entry, Events) error { return errors.ErrUnsupported }

// Remove does nothing.
func (*Selector) Remove(*Entry) {}

// Wait fails with errors.ErrUnsupported.
func (*Selector) Wait(time.Duration) error { return errors.ErrUnsupported }

// Wake does nothing.
func (*Selector) Wake() {}

// Close does nothing.
func (*Selector) Close() error { return nil }
