"""A server that the lab starts, stops and starts again, with its output in a file."""
import socket
import subprocess

from support import stop, wait_for


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Service:
    """`ready` is called until it returns a true value; an OSError from it means "not yet"."""

    def __init__(self, argv, log, ready=lambda: True, spawn=subprocess.Popen, **options):
        self.argv = [str(word) for word in argv]
        self.log = log
        self.ready = ready
        self.spawn = spawn
        self.options = options
        self.process = None

    def start(self, wait=True):
        with open(self.log, "ab") as log:
            self.process = self.spawn(self.argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                      **self.options)
        if wait:
            self.wait()
        return self

    def wait(self):
        wait_for(self._is_ready, f"{self.log.stem} to be ready (see {self.log})", timeout=300,
                 interval=0.1)

    def _is_ready(self):
        assert self.process.poll() is None, f"{self.log.stem} ended:\n{self.output()[-3000:]}"
        try:
            return self.ready()
        except OSError:
            return False

    def stop(self):
        """Kills the server, as a power cut would."""
        if self.process:
            stop(self.process)
            self.process = None

    def output(self):
        return self.log.read_text(errors="replace")
