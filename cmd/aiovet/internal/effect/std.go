package effect

// The cures that several rules give.
const (
	Offload   = "call it through async.ToGoroutine"
	ReadStdin = "read from stream.WrapReader(os.Stdin)"
)

// std lists the calls of the standard library that block, that lock, or that
// run a function in the caller.
var std = func() table[*Summary] {
	l := table[*Summary]{}

	l.add("time", "Sleep", &Summary{Cure: "use async.Sleep"})
	l.add("sync.WaitGroup", "Wait", &Summary{Cure: "use async.WithGroup, or wait in async.ToGoroutine"})
	l.add("sync.Cond", "Wait", &Summary{Cure: "use lock.Cond"})

	// net.Listen and net.ResolveTCPAddr are left out: given a numeric address they return at once.
	offload := &Summary{Cure: Offload}
	const lookups = "LookupAddr LookupCNAME LookupHost LookupIP LookupIPAddr LookupMX LookupNS LookupNetIP LookupSRV LookupTXT"
	l.add("net net.Resolver", lookups, offload)
	l.add("net net.Dialer", "Dial DialContext DialTimeout DialTCP DialUnix", &Summary{Cure: "use stream.Dial"})
	l.add("net.TCPListener net.UnixListener", "Accept AcceptTCP AcceptUnix", &Summary{Cure: "use stream.Listen"})
	l.add("net.conn net.TCPConn net.UDPConn net.UnixConn net.IPConn", `
		Read ReadFrom ReadFromIP ReadFromUDP ReadFromUDPAddrPort ReadFromUnix
		ReadMsgIP ReadMsgUDP ReadMsgUDPAddrPort ReadMsgUnix
		Write WriteTo WriteToIP WriteToUDP WriteToUDPAddrPort WriteToUnix
		WriteMsgIP WriteMsgUDP WriteMsgUDPAddrPort WriteMsgUnix`,
		&Summary{Cure: "use a connection from package stream"})

	l.add("net/http net/http.Client", "Do Get Head Post PostForm",
		&Summary{Cure: Offload + ", or use a client from web.NewClient"})
	l.add("net/http net/http.Server", "ListenAndServe ListenAndServeTLS Serve ServeTLS", &Summary{Cure: "use web.Serve"})
	l.add("net/http.Server", "Shutdown", offload)
	l.add("net/http.Transport", "RoundTrip", &Summary{Cure: "wrap the transport in web.Transport"})
	l.add("net/http", "AllowQuerySemicolons MaxBytesHandler", &Summary{Params: runs(0, Wrapped)})
	l.add("net/http.CrossOriginProtection", "Handler", &Summary{Params: runs(0, Wrapped)})
	l.add("net/http", "StripPrefix", &Summary{Params: runs(1, Wrapped)})
	l.add("net/http", "TimeoutHandler", &Summary{Returned: &Summary{Cure: "put it outside web.Handler, or use async.Timeout"}})
	l.add("crypto/tls crypto/tls.Dialer", "Dial DialContext DialWithDialer", &Summary{Cure: "use stream.Dial and stream.TLSClient"})

	l.add("database/sql.DB database/sql.Conn database/sql.Tx database/sql.Stmt", `
		Begin BeginTx Commit Conn Exec ExecContext Ping PingContext Prepare PrepareContext
		Query QueryContext QueryRow QueryRowContext Rollback`, offload)
	l.add("database/sql.Rows", "Next NextResultSet", offload)

	l.add("os/exec.Cmd", "Run Wait", &Summary{Cure: "use subprocess.Start and Process.Wait"})
	l.add("os/exec.Cmd", "Output CombinedOutput", &Summary{Cure: "use subprocess.Communicate"})
	l.add("os.Process", "Wait", &Summary{Cure: "use subprocess.Start and Process.Wait"})
	l.add("fmt", "Scan Scanf Scanln", &Summary{Cure: ReadStdin})

	l.add("sync.Mutex sync.RWMutex", "Lock RLock", &Summary{Lock: Acquire})
	l.add("sync.Mutex sync.RWMutex", "TryLock TryRLock", &Summary{Lock: TryAcquire})
	l.add("sync.Mutex sync.RWMutex", "Unlock RUnlock", &Summary{Lock: Release})
	l.add("runtime", "LockOSThread", &Summary{Lock: Pin})
	l.add("runtime", "UnlockOSThread", &Summary{Lock: Unpin})
	l.add("sync.Once", "Do", &Summary{Params: []Param{{Mode: Inline, Under: Once}}})
	l.add("sync", "OnceFunc OnceValue OnceValues", &Summary{Params: []Param{{Mode: Wrapped, Under: Once}}})
	l.add("iter", "Pull Pull2", &Summary{Params: []Param{{Mode: Inline, Under: Pull}}})

	l.add("sync.Map", "Range", &Summary{Params: runs(0, Inline)})
	l.add("sort", "Slice SliceStable Search", &Summary{Params: runs(1, Inline)})
	l.add("slices maps", "ContainsFunc DeleteFunc IndexFunc SortFunc SortStableFunc", &Summary{Params: runs(1, Inline)})
	l.add("slices maps", "Collect Sorted", &Summary{Params: runs(0, Inline)})
	l.add("path/filepath", "Walk WalkDir", &Summary{Params: runs(1, Inline)})
	l.add("io/fs", "WalkDir", &Summary{Params: runs(2, Inline)})
	l.add("runtime/pprof", "Do", &Summary{Params: runs(2, Inline)})
	l.add("runtime/trace", "WithRegion", &Summary{Params: runs(2, Inline)})
	return l
}()
