// Package weblibs specifies package web under routers and WebSocket libraries, none of them modified. Every spec runs on
// loopback and in the simulator. It is a module of its own so that aio's users do not inherit the libraries.
package weblibs
