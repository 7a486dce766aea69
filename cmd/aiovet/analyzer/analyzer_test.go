package analyzer_test

import (
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/aio/aio/cmd/aiovet/analyzer"
)

// One run covers every package, since each run type-checks net/http afresh.
func TestFindingsLookAlikesAndFixes(t *testing.T) {
	analysistest.RunWithSuggestedFixes(t, analysistest.TestData(), analyzer.Analyzer,
		"example.com/...", "github.com/aio/aio/...")
}
