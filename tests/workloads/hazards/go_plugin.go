// A library whose goroutines have small stacks, and are preempted by signals.
package main

import "C"
import (
	"runtime"
	"time"
)

//export churn
func churn() {
	for i := 0; i < 4; i++ {
		go func() {
			for {
			}
		}()
	}
	for end := time.Now().Add(300 * time.Millisecond); time.Now().Before(end); {
		runtime.GC()
	}
}

func main() {}
