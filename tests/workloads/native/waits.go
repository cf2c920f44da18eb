// Waits for ever in a system call.
package main

import (
	"os"
	"syscall"
)

//go:noinline
func inner() { syscall.Pause() }

//go:noinline
func outer() { inner() }

func main() {
	os.Stdout.WriteString("ready\n")
	for {
		outer()
	}
}
