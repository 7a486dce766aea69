// Package http1 is the server's side of HTTP/1.0 and HTTP/1.1. It turns the bytes in one [Buffer] into requests, and a
// handler's calls into bytes in another. It does no I/O, never waits and takes no lock, so its user can stop and resume
// anywhere.
//
// A [Scanner] finds the end of a request's head, which is its request line and header. [ParseHead] makes an http.Request
// of that. A [Body] decodes what follows, and a [Response] encodes the answer.
//
// Invariants:
//   - A request that ParseHead accepts is one that http.Server accepts, as the same Request and with the same length.
//   - ParseHead never rejects a request. It leaves any that it is not sure of to http.Server, with its bytes unchanged.
//   - A client cannot tell a Response from http.Server's, except by the order of the fields and the sizes of the chunks.
//     But it never has a Content-Length that is no number or is repeated, and never promises to keep a connection that closes.
//
// specs/serveon checks these against a whole http.Server.
package http1
