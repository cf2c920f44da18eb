"""Uses some of everything that `time -v` counts, and has a child use some too.

usage: consume.py FILE [wait]

With `wait` it prints a line and waits for one before it starts. When done it prints what
getrusage counted meanwhile for it and for its child, as JSON, and waits for its input to end.
"""
import json
import mmap
import os
import resource
import sys
import time

MIB = 1 << 20


def usage(who):
    used = resource.getrusage(who)
    return {name[3:]: getattr(used, name) for name in dir(used) if name.startswith("ru_")}


def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(20000))


def touch(size):
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_NOHUGEPAGE)
        for at in range(0, size, mmap.PAGESIZE):
            memory[at] = 1


def write_and_read_back(path, size):
    with open(path, "wb+", buffering=0) as file:
        file.write(bytes(size))
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        os.pread(file.fileno(), size, 0)
    os.unlink(path)


def consume(path):
    if os.fork() == 0:
        touch(32 * MIB)
        compute(0.3)
        os._exit(0)
    touch(64 * MIB)
    compute(0.3)
    write_and_read_back(path, 4 * MIB)
    for _ in range(300):
        time.sleep(0.0005)
    os.wait()


def main(path, wait=False):
    if wait:
        print("ready", flush=True)
        sys.stdin.readline()
    before = usage(resource.RUSAGE_SELF)
    consume(path)
    if wait:
        own = {name: count - before[name] for name, count in usage(resource.RUSAGE_SELF).items()}
        # getrusage's peak may be that of the program that executed this one.
        with open("/proc/self/status") as status:
            own["maxrss"] = int(status.read().partition("VmHWM:")[2].split()[0])
        print(json.dumps([own, usage(resource.RUSAGE_CHILDREN)]), flush=True)
        sys.stdin.read()


main(*sys.argv[1:])
