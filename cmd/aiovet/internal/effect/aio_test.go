package effect

import (
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/packages"
)

// publicAPI returns the exported functions and methods of the library, by the names under which users see them.
func publicAPI(g *WithT) map[string]*types.Func {
	patterns := strings.Fields("./async/... ./future ./gather ./task ./threadpool ./timeout ./wait")
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: "../../../.."}, patterns...)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(packages.PrintErrors(loaded)).To(BeZero())

	api := map[string]*types.Func{}
	for _, pkg := range loaded {
		if strings.Contains(pkg.PkgPath, "/internal/") {
			continue
		}
		for _, name := range slices.DeleteFunc(pkg.Types.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			key := strings.TrimPrefix(pkg.PkgPath, Module+"/") + "." + name
			switch obj := pkg.Types.Scope().Lookup(name).(type) {
			case *types.Func:
				api[key] = obj
			case *types.TypeName:
				for method := range types.NewMethodSet(types.NewPointer(obj.Type())).Methods() {
					if method.Obj().Exported() {
						api[key+"."+method.Obj().Name()] = method.Obj().(*types.Func).Origin()
					}
				}
			}
		}
	}
	return api
}

// describe words a summary: whether the call awaits, and where it runs each function that it is given.
func describe(s *Summary) string {
	if s == nil {
		return "unlisted"
	}
	var words []string
	if s.Awaits != "" {
		words = append(words, "awaits")
	}
	if s.Cure != "" {
		words = append(words, "blocks")
	}
	for _, p := range s.Params {
		words = append(words, []string{"inline", "task", "callback", "wrapped", "goroutine", "job"}[p.Mode])
	}
	if s.Returned != nil {
		words = append(words, "returns("+describe(s.Returned)+")")
	}
	return strings.Join(words, " ")
}

const exceptionsAt = "the table of exceptions in cmd/aiovet/internal/effect/aio.go"

// A function that is added to the API cannot fail this test, since its summary is derived.
func TestSummariesFitTheRealAPI(t *testing.T) {
	g := NewWithT(t)
	api := publicAPI(g)
	for _, key := range slices.Sorted(maps.Keys(api)) {
		t.Log(key, ":", describe(Listed(api[key]))) // With -v, this prints the whole table.
	}

	for key := range exceptions {
		if api[key] == nil {
			t.Errorf("the API has no %s; rename or remove its entry in %s", key, exceptionsAt)
		} else if declared := Key(api[key]); declared != key {
			t.Errorf("%s is declared as %s; use that name in %s", key, declared, exceptionsAt)
		}
	}
	for key, want := range map[string]string{
		"async.Run":                        "task",
		"async.Call":                       "awaits task",
		"async.DoInThread":                 "awaits job",
		"async.Then":                       "task",
		"async/asyncspec.Assertion.Should": "awaits",
		"async/asyncspec.It":               "task",
		"async/shard.Set.Close":            "awaits",
		"async/shard.Start":                "awaits task",
		"async/singleflight.Group.Do":      "awaits task",
		"async/web.ServeOn":                "awaits task",
		"threadpool.Abandonable":           "awaits job",
		"wait.Hedge":                       "awaits task",
		"async.Now":                        "",
		"async.Select":                     "awaits inline",
		"async.TimerCase":                  "wrapped",
		"async.Timeout":                    "inline",
		"async.ToThread":                   "awaits job",
		"async.Loop.CallLater":             "callback",
		"async/file.File.Sync":             "awaits",
		"async/flow.Generate":              "task returns(returns(awaits))",
		"async/flow.Map":                   "task task returns(returns(awaits))",
		"async/gonet.Dialer.Dial":          "blocks",
		"async/inspect.SnapshotWithStacks": "awaits",
		"async/queue.Queue.All":            "returns(awaits)",
		"async/simnet.Chaos":               "awaits inline",
		"async/stream.Conn.Close":          "",
		"async/stream.Conn.Read":           "awaits",
		"async/stream.Serve":               "awaits task",
		"async/stream.WithTLS":             "task",
		"async/web.Handler":                "task",
	} {
		if api[key] == nil {
			t.Errorf("the API has no %s; rename or remove its line in this test", key)
		} else if got := describe(Listed(api[key])); got != want {
			t.Errorf("aiovet takes %s for %q, not %q; if that is right, change its line in this test, "+
				"and otherwise add an entry to %s", key, got, want, exceptionsAt)
		}
	}
}
