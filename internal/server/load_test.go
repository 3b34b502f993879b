//go:build load

package server_test

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"retryproof/examples"
	"retryproof/internal/server/store/storetest"
)

var (
	journeys = flag.Int("journeys", 200, "how many journeys run at once")
	waves    = flag.Int("waves", 4, "how often they do")
)

// TestLoad sends waves of whole journeys to a server process, and prints its latencies and memory.
// Any answer but the expected one fails it.
func TestLoad(t *testing.T) {
	storetest.Each(t, func(t *testing.T, url string) {
		server := launch(t, variables{"DATABASE_URL": url})
		id, resident := regexp.MustCompile(`[a-z]+_[a-z2-7]{26}`), regexp.MustCompile(`(?m)^process_resident_memory_bytes (\d+)`)
		var mutex sync.Mutex
		times := map[string][]time.Duration{}
		stranger := client{t: t, url: server.url, observe: func(r reply) {
			mutex.Lock()
			defer mutex.Unlock()
			route := r.method + " /" + id.ReplaceAllString(r.path, ":id")
			times[route] = append(times[route], r.took)
		}}
		var megabytes []int
		began := time.Now()
		for range *waves {
			var visitors sync.WaitGroup
			for range *journeys {
				visitors.Go(func() {
					c := stranger.signIn()
					c.journey(examples.RefundWorkflow)
					c.send("DELETE", "session", "").want(200)
				})
			}
			visitors.Wait()
			match := resident.FindSubmatch(client{t: t, url: server.url}.get("/metrics").body)
			if match == nil {
				t.Fatal("the metrics show resident memory only on Linux")
			}
			bytes, _ := strconv.Atoi(string(match[1]))
			megabytes = append(megabytes, bytes>>20)
		}
		fmt.Printf("%s: %.0f journeys a second; resident MiB after each wave: %v\n", t.Name(), float64(*journeys**waves)/time.Since(began).Seconds(), megabytes)
		for _, route := range slices.Sorted(maps.Keys(times)) {
			sorted := slices.Sorted(slices.Values(times[route]))
			fmt.Printf("%-32s n=%-6d p50 %5d ms  p99 %5d ms\n", route, len(sorted), sorted[len(sorted)/2].Milliseconds(), sorted[len(sorted)*99/100].Milliseconds())
		}
		half := (len(megabytes) + 1) / 2
		if early, last := slices.Max(megabytes[:half]), megabytes[len(megabytes)-1]; last > early*5/4 {
			t.Errorf("memory grew from %d to %d MiB", early, last)
		}
	})
}
