"""Tell how much time is taken from this process, under the stack and threads of split.py.

usage: gauge.py DEPTH PARKED_THREADS

It times each of an endless row of equal steps of under a microsecond. A step that takes much longer
was interrupted, stopped or put off its CPU. Every 50 ms it prints when that stretch began and ended
(CLOCK_MONOTONIC), the time lost in such gaps, all in nanoseconds, and the number of steps.
"""
import sys
import threading
from time import monotonic_ns

from split import burn, descend, parked

STRETCH_NS = 50_000_000
GAP_NS = 1000


def time_stretch(usual_ns):
    """Returns what a step took on average, gaps apart."""
    limit_ns = usual_ns + GAP_NS
    lost_ns = steps = 0
    start = last = monotonic_ns()
    end = start + STRETCH_NS
    while last < end:
        burn(2)
        now = monotonic_ns()
        if now - last > limit_ns:
            lost_ns += now - last - usual_ns
        last = now
        steps += 1
    print(start, last, lost_ns, steps, flush=True)
    return (last - start - lost_ns) // steps


def work():
    usual_ns = GAP_NS
    while True:
        usual_ns = time_stretch(usual_ns)


if __name__ == "__main__":
    depth, threads = map(int, sys.argv[1:])
    sys.setrecursionlimit(depth + 1000)
    for _ in range(threads):
        threading.Thread(target=descend, args=(depth, parked, threading.Event()),
                         daemon=True).start()
    descend(depth, work)
