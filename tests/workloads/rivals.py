"""Compute in one thread while another sleeps, with no module that needs a library of its own.

usage: rivals.py [fork]    (prints the PID of the process that computes)
"""
import posix
import sys

threads = __import__("_thread" if sys.version_info[0] > 2 else "thread")


def computes():
    posix.write(1, b"%d\n" % posix.getpid())
    while True:
        pass


def sleeps():
    lock = threads.allocate_lock()
    lock.acquire()
    lock.acquire()


if getattr(sys, "argv", [])[1:] == ["fork"] and posix.fork():
    posix.wait()
threads.start_new_thread(sleeps, ())
computes()
