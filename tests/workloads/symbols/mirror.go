// Prints what Go's runtime says of its own code, and waits for its input to end.
package main

import (
	"runtime"
	"syscall"
)

//go:noinline
func callers() []uintptr {
	found := make([]uintptr, 3)
	return found[:runtime.Callers(2, found)]
}

func inner() []uintptr {
	return callers()
}

func outer() []uintptr {
	return inner()
}

func main() {
	stack := outer()
	for frames, more := runtime.CallersFrames(stack), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		println("call", stack[0]-1, frame.Function, frame.File, frame.Line)
	}
	for pc := stack[0]; runtime.FuncForPC(pc) != nil; pc -= 97 {
		file, line := runtime.FuncForPC(pc).FileLine(pc)
		println("place", pc, runtime.FuncForPC(pc).Name(), file, line)
	}
	println("done")
	syscall.Read(0, make([]byte, 1))
}
