// Package await builds the ways to wait on the core's one parking primitive: for a result, for several, for a time, for a
// permit, and for a group of tasks.
//
// Each works from any goroutine unless its comment says otherwise. A task of the loop parks. Any other caller blocks, or has a
// proxy task wait on its behalf; see proxy.go. A Caller, who may be anywhere, waits for a function of the user's.
package await
