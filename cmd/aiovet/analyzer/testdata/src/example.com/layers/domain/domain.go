package domain

type Orders interface {
	Load() error
	Save() error
	Count() int
}

type Mailer interface{ Send() }

type Clock interface{ Tick() }

type Audit interface{ Record() }

type Archive interface{ Pack() }
