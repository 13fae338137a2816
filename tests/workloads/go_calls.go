// Works in C, and in a function that is inlined twice over.
package main

// __attribute__((noinline)) static void c_hot(void) { for (volatile int i = 0; i < 1000000; i++); }
import "C"

var sink int

func inner(n int) int { return n * n % 1000003 % 997 % 89 }

func middle(n int) int { return inner(n) + 1 }

//go:noinline
func outer() {
	for i := 0; i < 200000; i++ {
		sink = middle(sink + i)
	}
}

func main() {
	for i := 0; i < 60; i++ {
		C.c_hot()
		outer()
	}
}
