// Package system is the real network of the default loop, and the selector that waits for its descriptors.
package system
