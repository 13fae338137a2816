// Goroutines that compute, allocate and sleep. The output is the same on every run.
package main

import (
	"fmt"
	"sort"
	"time"
)

//go:noinline
func shuffle(seed int) []int {
	numbers := make([]int, 20000)
	for i := range numbers {
		seed = (seed*1103515245 + 12345) % (1 << 31)
		numbers[i] = seed
	}
	return numbers
}

//go:noinline
func crunch(seed int, results chan<- int) {
	total := 0
	for round := 0; round < 15; round++ {
		numbers := shuffle(seed + round)
		sort.Ints(numbers)
		total += numbers[0]
	}
	results <- total
}

func main() {
	results := make(chan int)
	total := 0
	for seed := 0; seed < 4; seed++ {
		go crunch(seed, results)
	}
	for seed := 0; seed < 4; seed++ {
		total += <-results
	}
	time.Sleep(50 * time.Millisecond)
	fmt.Println(total)
}
