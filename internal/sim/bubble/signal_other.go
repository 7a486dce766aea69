//go:build !unix

package bubble

import "os"

// harmlessSignal is the one signal that every system has.
var harmlessSignal = os.Interrupt
