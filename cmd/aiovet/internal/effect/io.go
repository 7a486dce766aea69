package effect

import (
	"go/types"
	"slices"
	"strings"
)

// Receiver stands for the receiver among the indexes of a call's operands.
const Receiver = -1

// Operands returns the indexes of the readers, writers and listeners on which fn does I/O.
// Whether the call blocks, awaits or does neither depends on what those are.
func Operands(fn *types.Func) []int {
	recv := fn.Signature().Recv()
	if recv != nil && types.IsInterface(recv.Type()) {
		switch fn.Name() {
		case "Read", "ReadFrom", "Write", "WriteString", "WriteTo", "Flush", "Accept":
			return []int{Receiver}
		}
	}
	return operands[Key(fn)]
}

var operands = func() table[[]int] {
	t := table[[]int]{}
	first, receiver := []int{0}, []int{Receiver}
	t.add("io", "ReadAll ReadAtLeast ReadFull WriteString", first)
	t.add("io", "Copy CopyBuffer CopyN", []int{0, 1})
	t.add("fmt", "Fprint Fprintf Fprintln Fscan Fscanf Fscanln", first)
	t.add("encoding/binary", "Read Write", first)
	t.add("net/http", "Error ReadRequest ReadResponse", first)
	t.add("net/http.Request net/http.Response", "Write", first)
	t.add("bytes.Buffer", "ReadFrom WriteTo", first)
	t.add("text/template.Template html/template.Template", "Execute ExecuteTemplate", first)

	t.add("bufio.Reader", "Discard Peek Read ReadByte ReadBytes ReadLine ReadRune ReadSlice ReadString WriteTo", receiver)
	t.add("bufio.Writer", "Flush ReadFrom Write WriteByte WriteRune WriteString", receiver)
	t.add("bufio.Scanner", "Scan", receiver)
	t.add("encoding/json.Encoder encoding/gob.Encoder encoding/xml.Encoder", "Encode", receiver)
	t.add("encoding/json.Decoder encoding/gob.Decoder encoding/xml.Decoder", "Decode More Token", receiver)
	t.add("encoding/csv.Reader", "Read ReadAll", receiver)
	t.add("os.File", "Read WriteTo", receiver)
	t.add("crypto/tls.Conn", "Handshake HandshakeContext Read Write", receiver)
	t.add("log.Logger", "Output Print Printf Println", receiver)
	return t
}()

// Wraps reports whether fn returns a value that does its I/O through fn's arguments, as bufio.NewReader does.
func Wraps(fn *types.Func) bool {
	if fn.Pkg() == nil || fn.Signature().Recv() != nil {
		return false
	}
	switch path := fn.Pkg().Path(); {
	case path == "io":
		return strings.HasSuffix(fn.Name(), "Reader") || strings.HasSuffix(fn.Name(), "Writer") || fn.Name() == "NopCloser"
	case path == "crypto/tls":
		return slices.Contains([]string{"Client", "Server", "NewListener"}, fn.Name())
	case path == "bufio", path == "log", strings.HasPrefix(path, "encoding/"):
		return strings.HasPrefix(fn.Name(), "New")
	}
	return false
}

// OpensSocket reports whether fn returns a connection or a listener whose calls block the goroutine.
func OpensSocket(fn *types.Func) bool {
	owner, _, _ := strings.Cut(Key(fn), ".")
	isNetwork := owner == "net" || owner == "crypto/tls" || owner == "async/gonet"
	return isNetwork && (strings.HasPrefix(fn.Name(), "Dial") || strings.HasPrefix(fn.Name(), "Listen") || fn.Name() == "Pipe")
}

// IsClientCall reports whether fn makes a request through an http.Client, which awaits if the client is from package web.
func IsClientCall(fn *types.Func) bool {
	return std[Key(fn)] != nil && strings.HasPrefix(Key(fn), "net/http.Client.")
}

// IsDefaultClientCall reports whether fn makes a request through http.DefaultClient.
func IsDefaultClientCall(fn *types.Func) bool {
	return slices.Contains([]string{"net/http.Get", "net/http.Head", "net/http.Post", "net/http.PostForm"}, Key(fn))
}

// LocksAround returns the cure if fn gives its first argument to something that
// holds a sync.Mutex while it writes there, and "" otherwise.
func LocksAround(fn *types.Func) string { return locksAround[Key(fn)] }

var locksAround = func() table[string] {
	const log = "log to an os.File, or to a queue.Queue and let one task write"
	t := table[string]{}
	t.add("crypto/tls", "Client", "use stream.TLSClient")
	t.add("crypto/tls", "Server", "use stream.TLSServer")
	t.add("crypto/tls", "NewListener", "use stream.Serve with stream.WithTLS")
	t.add("log log.Logger", "New SetOutput", log)
	t.add("log/slog", "NewJSONHandler NewTextHandler", log)
	return t
}()
