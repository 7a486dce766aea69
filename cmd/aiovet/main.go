// Aiovet reports code that would block an aio event loop.
//
// It runs on its own, or under go vet, which caches its results:
//
//	aiovet ./...
//	go vet -vettool="$(command -v aiovet)" ./...
//
// The manual page is docs/aiovet.md.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/aio/aio/cmd/aiovet/internal/check"
)

func main() { singlechecker.Main(check.Analyzer) }
