"""Sleeps until SIGUSR1, and then takes 64 MiB and spins. SIGUSR2 makes it fail."""
import signal
import sys


def spin(kept):
    while kept: pass  # noqa: E701 - the guilty line


signal.signal(signal.SIGUSR2, lambda *_: sys.exit(3))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("ready", flush=True)
signal.sigwait([signal.SIGUSR1])
spin(b"x" * (64 << 20))
