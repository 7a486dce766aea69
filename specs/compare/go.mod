module github.com/aio/aio/specs/compare

go 1.26.0

require (
	github.com/panjf2000/gnet/v2 v2.9.7
	github.com/aio/aio v0.0.0
	github.com/sourcegraph/conc v0.3.0
	github.com/valyala/fasthttp v1.69.0
	golang.org/x/sys v0.50.0
)

require (
	github.com/andybalholm/brotli v1.2.0 // indirect
	github.com/klauspost/compress v1.18.2 // indirect
	github.com/panjf2000/ants/v2 v2.11.3 // indirect
	github.com/valyala/bytebufferpool v1.0.0 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	go.uber.org/zap v1.27.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	gopkg.in/natefinch/lumberjack.v2 v2.2.1 // indirect
)

replace github.com/aio/aio => ../..
