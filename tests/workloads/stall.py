"""A request loop that stalls for 5 ms in each round, and a thread that waits for its lock.

Prints "ready" and waits for a line. Then prints, as JSON, the seconds that each run of each phase
took, and waits for the end of its input.
"""
import json
import sys
import threading
import time

lock = threading.Lock()
phases = {}


def timed(phase):
    began = time.monotonic()
    phase()
    phases.setdefault(phase.__name__, []).append(time.monotonic() - began)


def parse():
    time.sleep(0.02)


def stall():
    time.sleep(0.005)


def query():
    time.sleep(0.3)


def respond():
    end = time.time() + 0.1
    while time.time() < end:
        pass


def wait_for_lock():
    lock.acquire()


def main():
    print("ready", flush=True)
    sys.stdin.readline()
    for _ in range(20):
        timed(parse)
        timed(stall)
    with lock:
        waiter = threading.Thread(target=timed, args=[wait_for_lock], name="waiter")
        waiter.start()
        timed(query)
    waiter.join()
    timed(respond)
    print(json.dumps(phases), flush=True)
    sys.stdin.read()


main()
