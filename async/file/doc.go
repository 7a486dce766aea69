// Package file is package os's calls on files, for tasks. Each suspends the task instead of stopping the loop, and takes
// os's flags and returns os's errors. A [File] works with io.Copy, bufio and the encoders, and [FS] serves whatever takes an
// fs.FS.
//
// Any goroutine may call anything, with a ctx that names a loop. Off the loop, a call blocks that goroutine alone.
//
// Give a log or slog logger an os.File and not a [File]. A logger holds a sync.Mutex while it writes, so a second task that
// logs while the first is suspended in Write freezes the loop.
//
// # Cancellation
//
// A call either happens and says so, or does not. Under a ctx that has ended it does nothing and returns that ctx's error.
// Once it has begun it finishes, whatever becomes of the ctx, and returns its own result. A File's methods obey the calling
// task's innermost scope in the same way.
//
// A named pipe or a terminal can keep a call waiting without end, so on Linux the ctx also ends such a wait, in an open, a
// read or a write. A read has then consumed nothing, and a write returns its count. Other systems cannot interrupt the
// open, nor a read or a write of a file that has no deadlines in package os; there, wrap an os.File with stream.WrapReader or
// stream.WrapWriter.
//
// # The simulated disk
//
// On a simulated loop no real file is touched. Each host of package simnet has a disk in memory, and so has a ctx that names
// no host. The disk starts empty, with / as the working folder. It holds 256 MiB, past which a write gives ENOSPC. A file or
// folder takes 512 bytes beside its contents. A hole takes no space, but [ReadFile] refuses with EFBIG a file that is longer
// than the disk.
//
// A task's call takes up to 1 ms of virtual time, and Sync up to 10 ms. It takes effect at the end of that time or, if a seed
// says so, at the start. Under asynctest.MaxDelay a seed may make it take longer.
//
// A call by a goroutine or a job takes no virtual time, because libraries hold a sync.Mutex across their writes, and the clock
// cannot move while another goroutine waits for that. So a crash comes between a goroutine's Write and its Sync only if it
// waits for something there. The exception keeps an endless writer from stopping the clock: after 16,384 calls on one disk
// with no pause between them, each further one takes its usual time, unless another goroutine is waiting for a mutex. Packages
// log and log/slog get a million such calls.
//
// # Crashes
//
// simnet.Host.Crash keeps what was synced, and of the rest what the seed picks:
//
//   - Each 512-byte sector that was written may hold its old bytes, or zeros if it had none.
//   - A file may have any length that it has had since its last Sync.
//   - Each creation, removal and rename may be undone, with the later ones that need it.
//
// Sync on a file, or O_SYNC, saves the first two, and Sync on a folder the third. Sync on either folder saves a rename between
// two, and with it every earlier change to the disk's folders. As a real system does, the disk also saves its oldest changes
// unasked: it keeps at most 64 MiB of removed files for a crash to bring back, and as much of overwritten bytes.
//
// After the crash, all calls with a ctx or a File from before it fail, also one that was under way. The error matches EIO and
// is not Temporary. In a task that the crash has cancelled, it counts as the cancellation.
//
// # What is not simulated
//
// The simulated disk gives Linux's results and errors, apart from these:
//
//   - Permissions and owners. A mode is kept, under a umask of 022, and never enforced.
//   - Hard and symbolic links, locks, devices and pipes. Names are case-sensitive.
//   - Flags other than the access modes, O_APPEND, O_CREATE, O_EXCL, O_TRUNC and O_SYNC, which are ignored.
//   - A folder's size, which is zero, and FileInfo.Sys, which is nil. A crash does not turn ModTime back.
//   - Damage to what was synced, failed reads, and a torn sector. A sector that was written twice since the last Sync comes
//     back with both writes or neither.
package file
