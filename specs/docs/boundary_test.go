package docs_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The simulator", func() {
	It("is linked into a program only by the packages that are for tests", func() {
		forTests := []string{"/loopimpl/sim", "/async/asynctest", "/async/asyncspec", "/async/simnet"}
		var linking []string
		arguments := append([]string{"list", "-f", `{{.ImportPath}} {{join .Deps " "}}`}, publicPackages()...)
		for line := range strings.Lines(goCommand(arguments...)) {
			paths := strings.Fields(line)
			if slices.ContainsFunc(paths[1:], func(p string) bool { return strings.HasPrefix(p+"/", module+"/internal/sim/") }) {
				linking = append(linking, strings.TrimPrefix(paths[0], module))
			}
		}
		Expect(linking).To(ContainElement("/async/asynctest"))
		Expect(linking).To(HaveEach(BeElementOf(forTests)))
	})
})
