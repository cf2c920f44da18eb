"""troubled.py SCENE: prints "ready", rests until SIGUSR1, and then gets into that trouble."""
import os
import signal
import sys
import time

MIB = 1 << 20


def rest():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    print("ready", flush=True)
    signal.sigwait([signal.SIGUSR1])


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def spikes(seconds):
    while True:
        spin(float(seconds))
        time.sleep(float(seconds))


def hoard(pile):
    pile.append(bytearray(MIB))


def leak(mib="256"):
    """Spends nearly all of its time asleep, outside the function that allocates."""
    pile = []
    for _ in range(int(mib)):
        hoard(pile)
        time.sleep(0.05)
    signal.pause()


def leak_in_child():
    if os.fork() == 0:
        leak()
    signal.pause()


def linger(seconds):
    time.sleep(float(seconds))


def leave(status, seconds="0.5"):
    linger(seconds)
    sys.exit(int(status))


rest()
globals()[sys.argv[1]](*sys.argv[2:])
