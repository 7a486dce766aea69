package inspect

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// pageData is what the page's script draws. It travels inside the page, so a saved copy still works.
type pageData struct {
	Notice  string `json:"notice"`
	Partial bool   `json:"partial"`
	Counts  Counts `json:"counts"`
	Rows    []row  `json:"rows"`
}

// servePage does without html/template, whose use of reflection keeps the linker from dropping any unused method of
// the program. The only text that varies is JSON, in which the encoder escapes "<".
func servePage(w http.ResponseWriter, t *Tree) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", fmt.Sprintf(
		"default-src 'none'; connect-src 'self'; img-src data:; style-src %s; script-src %s", digest(pageCSS), digest(pageJS)))
	head, tail, _ := strings.Cut(strings.NewReplacer("{{css}}", pageCSS, "{{js}}", pageJS).Replace(pageHTML), "{{data}}")
	// These fail only if the client has left.
	_, _ = io.WriteString(w, head)
	_ = json.NewEncoder(w).Encode(pageData{t.notice(), t.Partial, t.Counts, t.rows()})
	_, _ = io.WriteString(w, tail)
}

// digest names an inline script or style in a content security policy. A browser hashes it after it has turned the
// line ends of a Windows checkout into line feeds.
func digest(source string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(source, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
