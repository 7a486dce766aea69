package effect

import (
	"go/types"
	"slices"
	"strings"
)

// Module is the path of aio's module.
const Module = "github.com/aio/aio"

// InAio reports whether a path names a package of the library. Its examples,
// specs and commands count as users' code.
func InAio(path string) bool {
	rest, ok := strings.CutPrefix(path, Module+"/")
	top, _, _ := strings.Cut(strings.TrimSuffix(rest, "_test"), "/")
	return ok && top != "examples" && top != "specs" && top != "cmd"
}

// ofAio derives the summary of a function of aio from its signature, so that new API needs no entry here:
//
//   - A call awaits if it takes a context and returns an error, or if it is a method that does I/O.
//   - Ranging over an iterator awaits if a context went into making it.
//   - A parameter that takes a context runs as a task, as do an http.Handler and the callbacks of a tls.Config.
//   - The function of a Case runs in the caller of Select, and any other function is a callback.
//
// The table of exceptions holds what a signature does not tell.
func ofAio(fn *types.Func) *Summary {
	key, sig := Key(fn), fn.Signature()
	if strings.HasPrefix(key, "loopimpl") || (strings.HasPrefix(key, "internal/") && sig.Recv() == nil) {
		return nil
	}
	s := &Summary{Params: paramsOf(sig)}
	switch result := lastResult(sig); {
	case IsError(result) && (TakesContext(sig) || doesIO(fn)):
		s.Awaits = Name(fn)
	case isIterator(result) && TakesContext(sig):
		s.Returned = &Summary{Awaits: Name(fn)}
	case IsStream(result):
		s.Returned = &Summary{Returned: &Summary{Awaits: Name(fn)}}
	}

	s.Encloses = s.Awaits != "" && slices.ContainsFunc(s.Params, func(p Param) bool { return p.Mode == Task })
	if correct := exceptions[key]; correct != nil {
		correct(s)
	}
	return s
}

// doesIO reports whether fn is a method that reads, writes or accepts. Every call on a file does.
func doesIO(fn *types.Func) bool {
	if fn.Signature().Recv() == nil {
		return false
	}
	switch fn.Name() {
	case "Read", "ReadAt", "ReadFrom", "Write", "WriteAt", "WriteString", "WriteTo", "Accept":
		return true
	}
	return Is(fn.Signature().Recv().Type(), Module+"/async/file", "File")
}

func paramsOf(sig *types.Signature) (params []Param) {
	for i := range sig.Params().Len() {
		t := sig.Params().At(i).Type()
		if slice, ok := t.(*types.Slice); ok {
			t = slice.Elem()
		}
		fn, isFunc := t.Underlying().(*types.Signature)
		switch {
		case IsCase(t):
			params = append(params, Param{Index: i, Mode: Inline})
		case isFunc && (IsCase(lastResult(sig)) || isIterator(t)):
			params = append(params, Param{Index: i, Mode: Wrapped})
		case isFunc && TakesContext(fn), Is(t, "net/http", "Handler"), Is(t, "net/http", "Server"), Is(t, "crypto/tls", "Config"):
			params = append(params, Param{Index: i, Mode: Task})
		case isFunc:
			params = append(params, Param{Index: i, Mode: Callback})
		}
	}
	return params
}

// exceptions corrects the derived summaries. A test checks its names against the API.
var exceptions = func() table[func(*Summary)] {
	runIn := func(s *Summary, mode Mode) {
		for i := range s.Params {
			s.Params[i].Mode = mode
		}
	}
	t := table[func(*Summary)]{}

	// A scope awaits only if its body does.
	scope := func(s *Summary) {
		*s = Summary{Params: s.Params}
		runIn(s, Inline)
	}
	limit := func(s *Summary) {
		scope(s)
		s.Encloses = true
	}
	t.add("async", "Scope Shield", scope)
	t.add("async timeout", "Timeout", limit)
	t.add("timeout", "At Do", limit)

	job := func(s *Summary) {
		runIn(s, Job)
		s.Encloses = false
	}
	t.add("async threadpool", "ToThread ToGoroutine", job)
	t.add("async", "DoInThread DoInGoroutine", job)
	t.add("threadpool", "Submit Abandonable", job)

	main := func(s *Summary) { *s = Summary{Params: s.Params} }
	t.add("async async/asynctest", "Run", main)
	t.add("async", "RunValue", main)
	t.add("async/asynctest", "Explore", main)
	t.add("async/asyncspec.Assertion", "Should ShouldNot", func(s *Summary) { s.Awaits = "asyncspec.Assertion.Should" })

	t.add("async/stream.TLSConn", "Close", func(s *Summary) { s.Awaits = "stream.TLSConn.Close" })
	t.add("async/stream.TLSConn", "CloseWrite", func(s *Summary) { s.Awaits = "stream.TLSConn.CloseWrite" })

	// Closing a loop waits for its tasks, and an assertion polls, though neither takes a context.
	t.add("async.Loop", "Close", func(s *Summary) { s.Awaits = "async.Loop.Close" })
	t.add("async/shard.Set", "Close", func(s *Summary) { s.Awaits = "shard.Set.Close" })
	t.add("async/asyncspec.Assertion", "Should", func(s *Summary) { s.Awaits = "asyncspec.Assertion.Should" })
	t.add("async/asyncspec.Assertion", "ShouldNot", func(s *Summary) { s.Awaits = "asyncspec.Assertion.ShouldNot" })

	t.add("async/flow", "From", func(s *Summary) { s.Returned = nil })
	inCaller := func(s *Summary) {
		runIn(s, Inline)
		s.Encloses = false
	}
	t.add("async/flow", "Collect", inCaller)
	t.add("async/simnet", "Chaos", inCaller)

	// Package gonet is for goroutines.
	t.add("async/gonet", "Listen ListenPacket", func(s *Summary) { *s = Summary{} })
	t.add("async/gonet.Dialer", "Dial DialContext", func(s *Summary) { *s = Summary{Cure: "use stream.Dial"} })
	return t
}()
