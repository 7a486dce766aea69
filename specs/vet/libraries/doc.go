// Package libraries runs aiovet on calls of real libraries. It is a module of its own because they are large, and the
// calls are behind the build tag "planted" so that nothing else compiles them.
package libraries
