package main

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aio/aio/examples/raftkv/internal/node"
)

// asProgram is set in the environment of a test binary that is to be the program itself.
const asProgram = "RAFTKV_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// cluster is the program, as real processes on loopback.
type cluster struct {
	t      *testing.T
	folder string
	port   int
	cmd    *exec.Cmd
	output *bufio.Scanner
	pids   map[int]int // by node
}

func newCluster(t *testing.T) *cluster {
	if *bug != "" {
		t.Skip("-bug is for the simulation")
	}
	c := &cluster{t: t, folder: t.TempDir(), port: freePorts(t), pids: map[int]int{}}
	t.Cleanup(c.kill)
	return c
}

// freePorts returns the first of a cluster's ports. They lie below those that the system gives to clients, in a block whose last
// port stays open until the test ends. So no other cluster takes the block, even while this one's nodes are down.
func freePorts(t *testing.T) int {
	const block = 2*clusterSize + 1
	listen := func(port int) (net.Listener, error) { return net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)) }
blocks:
	for first := 10_000 + block*rand.IntN(1000); first < 30_000; first += block {
		claim, err := listen(first + block - 1)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		for port := first; port < first+block-1; port++ {
			l, err := listen(port)
			if err != nil {
				continue blocks
			}
			check(t, l.Close())
		}
		return first
	}
	t.Fatal("no block of ports is free")
	return 0
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *cluster) command(flags ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), os.Args[0], append([]string{"-data", c.folder, "-port", fmt.Sprint(c.port)}, flags...)...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}

func (c *cluster) start() {
	c.cmd = c.command()
	c.cmd.Stderr = os.Stderr
	output, err := c.cmd.StdoutPipe()
	check(c.t, err)
	c.output = bufio.NewScanner(output)
	check(c.t, c.cmd.Start())
	for range clusterSize {
		c.awaitNode()
	}
}

// awaitNode returns when one more node has started.
func (c *cluster) awaitNode() {
	for c.output.Scan() {
		var id, pid int
		if _, err := fmt.Sscanf(c.output.Text(), "node %d is process %d", &id, &pid); err == nil {
			c.pids[id] = pid
			return
		}
	}
	c.t.Fatal("the program ended before a node had started")
}

func (c *cluster) killNode(id int) {
	process, err := os.FindProcess(c.pids[id])
	check(c.t, err)
	check(c.t, process.Kill())
}

// kill kills the supervisor alone, and returns when its nodes have closed their output.
func (c *cluster) kill() {
	if c.cmd == nil {
		return
	}
	_ = c.cmd.Process.Kill() // The end of the test may have done so.
	for c.output.Scan() {
		c.t.Log(c.output.Text())
	}
	_ = c.cmd.Wait()
	c.cmd = nil
}

// request tries again while no majority answers, fails the test unless it gets status, and returns the body.
func (c *cluster) request(id int, method, path, body string, status int) string {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		request, err := http.NewRequest(method, fmt.Sprint("http://127.0.0.1:", c.port+id-1, path), strings.NewReader(body))
		check(c.t, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		check(c.t, err)
		answer, err := io.ReadAll(response.Body)
		check(c.t, err)
		check(c.t, response.Body.Close())
		if response.StatusCode == status {
			return string(answer)
		}
		if response.StatusCode != http.StatusServiceUnavailable || time.Now().After(deadline) {
			c.t.Fatalf("%s %s on node %d: %s, %s; want %d", method, path, id, response.Status, answer, status)
		}
	}
}

func (c *cluster) put(id int, key, value string) {
	c.t.Helper()
	c.request(id, http.MethodPut, "/keys/"+key, value, http.StatusNoContent)
}

func (c *cluster) expect(id int, key, want string) {
	c.t.Helper()
	got := c.request(id, http.MethodGet, "/keys/"+key, "", http.StatusOK)
	if got != want {
		c.t.Fatalf("node %d has %.40q for %s, want %.40q", id, got, key, want)
	}
}

func TestProcessesKeepAcknowledgedWritesWhenKilled(t *testing.T) {
	c := newCluster(t)
	c.start()
	largest := strings.Repeat("\xff", node.MaxValue-len("large"))
	c.put(1, "large", largest)
	c.request(1, http.MethodPut, "/keys/large", largest+"!", http.StatusRequestEntityTooLarge)
	c.request(2, http.MethodGet, "/keys/missing", "", http.StatusNotFound)

	var leader int
	for leader == 0 {
		_, err := fmt.Sscan(c.request(1, http.MethodGet, "/leader", "", http.StatusOK), &leader)
		check(t, err)
	}
	c.killNode(leader)
	c.put(leader%clusterSize+1, "small", "written with the leader down")
	c.awaitNode()
	c.expect(leader, "small", "written with the leader down")

	c.kill()
	c.start()
	for id := 1; id <= clusterSize; id++ {
		c.expect(id, "large", largest)
		c.expect(id, "small", "written with the leader down")
	}
}

func TestALogOfAnotherFormatIsRefusedAndKept(t *testing.T) {
	const contents = "raftkv log, format 2\n"
	c := newCluster(t)
	name := filepath.Join(c.folder, "n2", "log")
	check(t, os.Mkdir(filepath.Dir(name), 0o700))
	check(t, os.WriteFile(name, []byte(contents), 0o600))
	output, err := c.command().CombinedOutput()
	if err == nil || !strings.Contains(string(output), "use the version that wrote it") {
		t.Fatalf("the program ended with %v, and said: %s", err, output)
	}
	after, err := os.ReadFile(name)
	check(t, err)
	if string(after) != contents {
		t.Fatalf("the log now holds %q", after)
	}
}

func TestAFolderInUseIsRefused(t *testing.T) {
	c := newCluster(t)
	c.start()
	for _, id := range []string{"0", "2"} {
		output, err := c.command("-node", id, "-until-eof", "-port", fmt.Sprint(freePorts(t))).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "another process is using it") {
			t.Fatalf("with -node %s, a second program ended with %v, and said: %s", id, err, output)
		}
	}
	c.put(2, "key", "value")
}

// The first release wrote testdata/format1, and was killed. Do not edit those files.
func TestLogsOfTheFirstReleaseOpenWhole(t *testing.T) {
	c := newCluster(t)
	check(t, os.CopyFS(c.folder, os.DirFS("testdata/format1")))
	want := map[string]string{
		"hello": "world", "empty": "", "twice": "second", "a/%FF": "\x00\xff\"}", "null": "\x9e\xe9e",
		"long": strings.Repeat("0123456789", 3000),
	}
	for range 2 {
		c.start()
		for id := 1; id <= clusterSize; id++ {
			for key, value := range want {
				c.expect(id, key, value)
			}
		}
		want["new"] = "added"
		c.put(1, "new", "added")
		c.kill()
	}
}
