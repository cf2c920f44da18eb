"""A stack that tells the time: it is always in a function named at_MILLISECONDS_SINCE_1970.

usage: clock.py [spin]    (sleeps, unless told to spin)

The earliest such name in a profile dates its first sample, whatever the profiler says of itself.
The name is that of the end of the function's step, so the date is never too early.
"""
import sys
import time
import types

STEP_MS = 5


def wait_until(ms):
    while (left := ms / 1000 - time.time()) > 0:
        if "spin" not in sys.argv:
            time.sleep(left)


functions = []  # kept, so that a name can still be read after its step
while True:
    end_ms = int(time.time() * 1000) + STEP_MS
    name = f"at_{end_ms}"
    code = wait_until.__code__.replace(co_name=name, co_qualname=name)
    functions.append(types.FunctionType(code, globals()))
    functions[-1](end_ms)
