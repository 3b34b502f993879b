package limit

import "runtime"

// headroomBytes is how much a young heap may grow before the first collection.
const headroomBytes = 48 << 20

// headroom is never touched, so it takes no physical memory.
var headroom []byte

// Headroom returns how many bytes of the live heap TuneCollector accounts for.
func Headroom() uint64 { return uint64(len(headroom)) }

// TuneCollector spares short searches the garbage collector, which starts at a
// heap of 4 MiB and would take a third of their time. Unlike a higher GOGC, a
// fixed headroom does not multiply the memory of a large search.
func TuneCollector() {
	headroom = make([]byte, headroomBytes)
	runtime.KeepAlive(headroom)
}
