package main

import (
	"crypto/rand"
	"database/sql"
	"flag"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/aio/aio/examples/service/internal/store"
)

// patience bounds whatever should happen soon.
const patience = 30 * time.Second

var (
	postgres = flag.String("postgres", "", "`URL` of a PostgreSQL server on which the specs may create databases; without it they use SQLite")
	binary   string
)

func TestService(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	RunSpecs(t, "service")
}

var _ = BeforeSuite(func() {
	binary = must(gexec.Build("github.com/aio/aio/examples/service"))
	DeferCleanup(gexec.CleanupBuildArtifacts)
})

func must[T any](v T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return v
}

// database is an empty database for one spec.
type database struct {
	*sql.DB          // These are the spec's own connections.
	flags   []string // These give it to the service.
}

func newDatabase() database {
	GinkgoHelper()
	if *postgres == "" {
		path := filepath.Join(GinkgoT().TempDir(), "events #1 100%.db")
		return database{open(store.SQLite(path)), []string{"-sqlite", path}}
	}
	server := open(store.PostgreSQL(*postgres))
	name := "webhooks_" + strings.ToLower(rand.Text())
	must(server.Exec("CREATE DATABASE " + name))
	DeferCleanup(func() { must(server.Exec("DROP DATABASE " + name + " WITH (FORCE)")) })
	address := must(url.Parse(*postgres))
	address.Path = "/" + name
	return database{open(store.PostgreSQL(address.String())), []string{"-postgres", address.String()}}
}

func open(source store.Source) *sql.DB {
	GinkgoHelper()
	db := must(source())
	DeferCleanup(db.Close)
	return db
}

// process is the service, run as its users run it. It is killed at the end of the spec.
type process struct {
	*gexec.Session
	address string
	client  *http.Client
}

// command starts the service in a new folder, on a free port unless flags name one.
func command(token string, flags ...string) *gexec.Session {
	GinkgoHelper()
	cmd := exec.Command(binary, append([]string{"-addr", "127.0.0.1:0"}, flags...)...)
	cmd.Dir = GinkgoT().TempDir()
	cmd.Env = append(os.Environ(), tokenVariable+"="+token)
	session := must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
	DeferCleanup(func() { session.Kill().Wait() })
	return session
}

var listening = regexp.MustCompile(`listening address=(\S+)\n`)

// start returns when the service listens.
func start(flags ...string) *process {
	GinkgoHelper()
	return connect(command("", flags...))
}

func connect(session *gexec.Session) *process {
	GinkgoHelper()
	Eventually(session.Err).Should(gbytes.Say(listening.String()))
	client := &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	DeferCleanup(client.CloseIdleConnections)
	return &process{session, string(listening.FindSubmatch(session.Err.Contents())[1]), client}
}

type answer struct {
	Status int
	Body   string
}

// try sends a request with a JSON body. The headers alternate between names and values.
func (p *process) try(method, path, body string, headers ...string) (answer, error) {
	req, err := http.NewRequest(method, "http://"+p.address+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host") // The client ignores that header, and takes an empty Host from the URL.
	resp, err := p.client.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, string(text)}, err
}

func (p *process) send(method, path, body string, headers ...string) answer {
	GinkgoHelper()
	return must(p.try(method, path, body, headers...))
}

// reader returns a function that gets the body at path, for Eventually.
func (p *process) reader(path string) func() string {
	return func() string { return p.send("GET", path, "").Body }
}

func (p *process) post(id, body string) {
	GinkgoHelper()
	Expect(p.send("POST", "/events", body, "Idempotency-Key", id)).To(HaveField("Status", http.StatusAccepted))
}

func beRefused(status int, reason string) OmegaMatcher {
	return And(HaveField("Status", status), HaveField("Body", ContainSubstring(reason)))
}
