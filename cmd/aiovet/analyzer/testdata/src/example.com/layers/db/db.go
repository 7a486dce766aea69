package db

import (
	"time"

	"example.com/layers/domain"
)

type Orders struct{}

func Open() (*Orders, error) { return nil, nil }

func (*Orders) Load() error { time.Sleep(1); return nil }
func (*Orders) Save() error { time.Sleep(1); return nil }
func (*Orders) Count() int  { return 0 }

type mailer struct{}

func (mailer) Send() { time.Sleep(1) }

func NewMailer() domain.Mailer { return mailer{} }

// SlowClock is never used as a Clock.
type SlowClock struct{}

var _ domain.Clock = SlowClock{}

func (SlowClock) Tick() { time.Sleep(1) }

type Disk struct{}

func (Disk) Record() { time.Sleep(1) }
func (Disk) Pack()   { time.Sleep(1) }
