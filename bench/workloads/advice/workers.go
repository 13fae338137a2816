// `workers [FUNCTION TIMES]`: one goroutine feeds two others, with one function made faster.
package main

import (
	"os"
	"strconv"
	"sync"
)

func roundsOf(function string, usual int) int {
	if len(os.Args) == 3 && os.Args[1] == function {
		times, _ := strconv.Atoi(os.Args[2])
		return usual / times
	}
	return usual
}

func churn(seed, rounds int) int {
	for i := 0; i < rounds; i++ {
		seed = (seed*31 + i) % 1009
	}
	return seed
}

//go:noinline
func parse(seed int) int { return churn(seed, roundsOf("main.parse", 12_000_000)) }

//go:noinline
func digest(seed int) int { return churn(seed, roundsOf("main.digest", 4_000_000)) }

func main() {
	for batch := 0; batch < 6; batch++ {
		items := make(chan int)
		var workers sync.WaitGroup
		for i := 0; i < 2; i++ {
			workers.Add(1)
			go func() {
				defer workers.Done()
				for item := range items {
					digest(item)
				}
			}()
		}
		seed := parse(batch)
		for i := 0; i < 10; i++ {
			items <- seed + i
		}
		close(items)
		workers.Wait()
	}
}
