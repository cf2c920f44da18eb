"""Sleeps until SIGUSR1, and then takes 64 MiB and spins."""
import signal


def spin(kept):
    while kept: pass  # noqa: E701 - the guilty line


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("ready", flush=True)
signal.sigwait([signal.SIGUSR1])
spin(b"x" * (64 << 20))
