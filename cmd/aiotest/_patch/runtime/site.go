// Every choice is a hash of the seed and a key. The key is made of the goroutine, the function that it is in, and how many
// such choices it has made there. So taking one departure away, or adding a line to the program, moves few other choices.

package runtime

import (
	"internal/goarch"
	"internal/runtime/atomic"
	"unsafe"
)

// aioSite is a hash of a function's name, with these flags in its lowest bits. The library has the same list.
type aioSite uint32

const (
	aioNamed  aioSite = 1 << iota // It has the hash. A frame of sync or the like has none, and its caller counts instead.
	aioSteady                     // The seed takes no departure there.
	aioOwned                      // No frame further up has a say.
	aioOurs                       // It is the library's, which makes all that it calls steady, up to the program's own code.
)

// aioSites caches the library's answers. An entry has the lower half of an address above its site, and each address has a
// pair of entries to choose from.
var aioSites [1 << 14]atomic.Uint64

// site returns the caller's site. It follows frame pointers where it can, which takes a few nanoseconds.
//
//go:noinline
func (r *aioRun) site() (site aioSite) {
	if tracefpunwindoff() || getg().m.hasCgoOnStack() {
		return r.siteByUnwinding()
	}
	fp := unsafe.Pointer(getfp()) // As a pointer it is moved with the stack.
	for n := 0; n < len(aioStack{}) && fp != nil; n++ {
		if site.add(r.frameAt(*(*uintptr)(add(fp, goarch.PtrSize)))) {
			break
		}
		fp = *(*unsafe.Pointer)(fp)
	}
	return site
}

//go:noinline
func (r *aioRun) siteByUnwinding() (site aioSite) {
	var pcs aioStack
	for _, pc := range pcs[:callers(1, pcs[:])] {
		if site.add(r.frameAt(pc)) {
			break
		}
	}
	return site
}

// add takes in the next frame up, and reports whether s is complete.
func (s *aioSite) add(frame aioSite) bool {
	if *s&aioNamed == 0 {
		*s |= frame
	}
	if frame&aioOurs != 0 {
		*s |= aioSteady
	}
	return frame&aioOwned != 0 || *s&aioSteady != 0
}

// frameAt returns the site of one return address.
func (r *aioRun) frameAt(pc uintptr) aioSite {
	pair := (*[2]atomic.Uint64)(aioSites[uint32(pc)*0x9e3779b1>>18&^1:])
	for i := range pair {
		if entry := pair[i].Load(); uint32(entry>>32) == uint32(pc) {
			return aioSite(entry)
		}
	}
	gp := getg()
	gp.aio.inHook = true
	site := r.classify(pc)
	gp.aio.inHook = false
	pair[1].Store(pair[0].Swap(uint64(pc)<<32 | uint64(site)))
	return aioSite(site)
}

// number returns the key of the goroutine's next choice of some sort at a site, and how many that makes.
func (a *aioG) number(site aioSite, sort string) (key, count uint64) {
	stream := uint64(site)<<32 | uint64(len(sort))<<8 | uint64(sort[len(sort)-2]) // Two sorts that share a count do no harm.
	n := &a.choices.get(stream).value
	*n++
	return aioMix(a.id^stream, *n), *n
}

// aioMix hashes two numbers into one. It ends with the finalizer of SplitMix64.
//
//go:nosplit
func aioMix(a, b uint64) uint64 {
	x := (a+1)*0xd1342543de82ef95 ^ b*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
