package speed_test

import (
	"testing"

	"github.com/aio/aio/async"
	"github.com/aio/aio/specs/internal/speed"
)

func bench(b *testing.B, name string, work speed.Work) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		b.StopTimer()
		b.ResetTimer()
		work(b, b.N)
	})
}

// crowdOf makes a whole crowd of 100,000 one operation.
func crowdOf(work speed.Work) speed.Work {
	return func(t speed.Timer, n int) {
		for range n {
			work(t, 100_000)
		}
	}
}

func BenchmarkYield(b *testing.B) {
	bench(b, "aio", speed.Yield())
	bench(b, "unwatched", speed.Yield(async.WithStallLimit(0)))
	bench(b, "pull", speed.Pull)
	bench(b, "gosched", speed.Gosched)
}

func BenchmarkSpawn(b *testing.B) {
	bench(b, "aio", speed.Spawn())
	bench(b, "unwatched", speed.Spawn(async.WithStallLimit(0)))
	bench(b, "errgroup", speed.Errgroup)
}

func BenchmarkPingPong(b *testing.B) {
	bench(b, "aio", speed.PingPong)
	bench(b, "listening", speed.PingPongListening)
	bench(b, "undercancel", speed.PingPongUnderCancel)
	bench(b, "channels", speed.Channels)
}

func BenchmarkSelect(b *testing.B) {
	bench(b, "waiting/aio", speed.Select)
	bench(b, "waiting/channels", speed.ChannelSelect)
	bench(b, "ready/aio", speed.ReadySelect)
	bench(b, "ready/channels", speed.ReadyChannelSelect)
}

func BenchmarkTimeout(b *testing.B) {
	bench(b, "aio", speed.Timeout)
	bench(b, "context", speed.WithTimeout)
}

func BenchmarkToThread(b *testing.B) {
	bench(b, "aio", speed.ToThread)
	bench(b, "listening", speed.ToThreadListening)
	bench(b, "goroutine", speed.GoAndChannel)
}

func BenchmarkBusyOnOneProcessor(b *testing.B) {
	bench(b, "aio", speed.OnOneProcessor(speed.ToThreadBesideBusyTask))
	bench(b, "goroutine", speed.OnOneProcessor(speed.GoAndChannelBesideBusyGoroutine))
}

func BenchmarkWaves(b *testing.B) {
	bench(b, "aio", speed.SleepWaves)
	bench(b, "goroutines", speed.GoroutineWaves)
}

func BenchmarkConnect(b *testing.B) {
	bench(b, "aio", speed.Connect)
	bench(b, "net", speed.NetConnect)
}

func BenchmarkDatagramEcho(b *testing.B) {
	bench(b, "aio", speed.DatagramEcho)
	bench(b, "net", speed.NetDatagramEcho)
}

func BenchmarkCPUJobs(b *testing.B) {
	bench(b, "aio", speed.CPUJobs)
	bench(b, "stream", speed.CPUStream)
	bench(b, "pool", speed.WorkerPool)
}

func BenchmarkFreeLock(b *testing.B) {
	bench(b, "aio", speed.FreeLock)
	bench(b, "sync", speed.SyncMutex)
}

func BenchmarkCrowdOf100000(b *testing.B) {
	for _, c := range speed.Crowds {
		bench(b, c.Name+"/aio", crowdOf(c.Aio))
		bench(b, c.Name+"/goroutines", crowdOf(c.Goroutines))
	}
}

func benchPairs(b *testing.B, pairs []speed.Pair) {
	for _, p := range pairs {
		bench(b, p.Name+"/aio", p.Aio)
		bench(b, p.Name+"/go", p.Go)
	}
}

func BenchmarkCrossing(b *testing.B) { benchPairs(b, speed.Crossings) }

func BenchmarkFanOut(b *testing.B) { benchPairs(b, speed.FanOuts) }

func BenchmarkStream(b *testing.B) { benchPairs(b, speed.Streams) }

func BenchmarkSeveralLoops(b *testing.B) { benchPairs(b, speed.SeveralLoops) }

func BenchmarkFiles(b *testing.B) { benchPairs(b, speed.Files) }

func BenchmarkTLS(b *testing.B) { benchPairs(b, speed.TLS) }

func BenchmarkSubprocesses(b *testing.B) { benchPairs(b, speed.Subprocesses) }
