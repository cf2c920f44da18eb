// As shares.c. The leaf has no frame, so frame pointers alone would skip its caller.
package main

import "os"

const unit = 500000

var sink uint64

//go:noinline
func burn(steps uint64) uint64 {
	state := steps
	for i := uint64(0); i < steps; i++ {
		state = (state^state>>7)*31 + 1
	}
	return state
}

//go:noinline
func heavy() { sink += burn(6 * unit) }

//go:noinline
func medium() { sink += burn(3 * unit) }

//go:noinline
func light() { sink += burn(unit) }

func main() {
	os.Stdout.WriteString("ready\n")
	for {
		heavy()
		medium()
		light()
	}
}
