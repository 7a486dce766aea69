//go:build unix

package debugging_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

type object = map[string]any

// browser is one tab of a headless Chromium, driven by the DevTools protocol: JSON messages that each end in a NUL, on
// the child's descriptors 3 and 4.
type browser struct {
	commands, replies *os.File
	reader            *bufio.Reader
	lastID            int
	session           string
	requested         []string // every URL that the tab has asked for
	problems          []string // its exceptions, and what it refused to load
}

// startBrowser skips the spec if there is no Chromium.
func startBrowser() *browser {
	GinkgoHelper()
	binary, err := exec.LookPath("chromium")
	if err != nil {
		Skip("no chromium on PATH; install it to run the browser specs")
	}
	cmd := exec.Command(binary, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--remote-debugging-pipe",
		fmt.Sprintf("--window-size=%d,640", desktop), "--user-data-dir="+GinkgoT().TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	b := new(browser)
	cmd.ExtraFiles = make([]*os.File, 2)
	cmd.ExtraFiles[0], b.commands, err = os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	b.replies, cmd.ExtraFiles[1], err = os.Pipe()
	Expect(err).NotTo(HaveOccurred())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	Expect(cmd.Start()).To(Succeed())
	for _, f := range cmd.ExtraFiles {
		f.Close()
	}
	DeferCleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // its helpers too, which would go on writing to the profile
		_ = cmd.Wait()
		b.commands.Close()
		b.replies.Close()
	})

	b.reader = bufio.NewReader(b.replies)
	tab := devToolsCall[struct{ TargetID string }](b, "Target.createTarget", object{"url": "about:blank"})
	attach := object{"targetId": tab.TargetID, "flatten": true}
	b.session = devToolsCall[struct{ SessionID string }](b, "Target.attachToTarget", attach).SessionID
	for _, domain := range []string{"Runtime", "Network", "Log"} {
		b.do(domain+".enable", object{})
	}
	return b
}

func devToolsCall[T any](b *browser, method string, params object) (result T) {
	GinkgoHelper()
	b.lastID++
	command := object{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	Expect(err).NotTo(HaveOccurred())
	Expect(b.commands.Write(append(data, 0))).Error().NotTo(HaveOccurred())
	Expect(b.replies.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
	for {
		data, err := b.reader.ReadBytes(0)
		Expect(err).NotTo(HaveOccurred(), "waiting for Chromium's reply to %s", method)
		var message struct {
			ID            int
			Method        string
			Params        struct{ Request struct{ URL string } }
			Result, Error json.RawMessage
		}
		Expect(json.Unmarshal(data[:len(data)-1], &message)).To(Succeed())
		switch {
		case message.ID == b.lastID:
			Expect(string(message.Error)).To(BeEmpty(), method)
			Expect(json.Unmarshal(message.Result, &result)).To(Succeed())
			return result
		case message.Method == "Network.requestWillBeSent":
			b.requested = append(b.requested, message.Params.Request.URL)
		case message.Method == "Runtime.exceptionThrown" || message.Method == "Log.entryAdded":
			b.problems = append(b.problems, string(data))
		}
	}
}

func (b *browser) do(method string, params object) {
	GinkgoHelper()
	devToolsCall[struct{}](b, method, params)
}

func eval[T any](b *browser, expression string) T {
	GinkgoHelper()
	reply := devToolsCall[struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}](b, "Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true})
	Expect(string(reply.ExceptionDetails)).To(BeEmpty(), expression)
	return reply.Result.Value
}

func (b *browser) open(url string) {
	GinkgoHelper()
	b.requested, b.problems = nil, nil
	b.do("Page.navigate", object{"url": url})
	Eventually(func() string {
		return eval[string](b, `document.readyState + " " + location.href`)
	}, time.Minute).Should(Equal("complete " + url))
	b.awaitFrame()
}

// awaitFrame returns once the tab has drawn a whole frame. The page's rows have "content-visibility: auto", so until then
// nothing in a new row can be hit, by a click or by elementFromPoint.
func (b *browser) awaitFrame() {
	GinkgoHelper()
	eval[float64](b, `new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))`)
}

// click presses the mouse in the middle of the first element that selector matches.
func (b *browser) click(selector string) {
	GinkgoHelper()
	element := `document.querySelector('` + selector + `')`
	eval[bool](b, `void `+element+`.scrollIntoView({block: "center"})`)
	b.awaitFrame()
	at := eval[[2]float64](b, `{
		const r = `+element+`.getBoundingClientRect();
		[r.x + r.width / 2, r.y + r.height / 2];
	}`)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.do("Input.dispatchMouseEvent", object{"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1})
	}
}

func (b *browser) press(keys ...string) {
	GinkgoHelper()
	for _, key := range keys {
		for _, kind := range []string{"keyDown", "keyUp"} {
			b.do("Input.dispatchKeyEvent", object{"type": kind, "key": key})
		}
	}
}

func (b *browser) write(text string) {
	GinkgoHelper()
	b.do("Input.insertText", object{"text": text})
}

func (b *browser) texts(selector string) []string {
	GinkgoHelper()
	return eval[[]string](b, `Array.from(document.querySelectorAll('`+selector+`'), (e) => e.textContent)`)
}
