"""The tests' end of tests/tools/kube_probe."""
import json
import queue
import threading
from subprocess import PIPE

import pytest

from support import BUILD

PATIENCE = 120


class Probe:
    def __init__(self, process):
        self.process = process
        self.lines = queue.Queue()
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        for line in self.process.stdout:
            self.lines.put(json.loads(line))

    def do(self, verb, **arguments):
        print(json.dumps({"do": verb, **arguments}), file=self.process.stdin, flush=True)
        return self

    def next(self, kind):
        """The next line, which must be of this kind."""
        line = self.lines.get(timeout=PATIENCE)
        assert line["kind"] == kind, line
        return line

    def until(self, kind):
        """The lines before the next of this kind."""
        lines = []
        while (line := self.lines.get(timeout=PATIENCE))["kind"] != kind:
            lines.append(line)
        return lines

    def state(self):
        return self.do("state").next("state")

    def patch(self, pod, changes, **guards):
        return self.do("patch", **identity(pod), changes=changes, **guards)

    def event(self, pod, message, warning=False):
        return self.do("event", **identity(pod), message=message, warning=warning)


def identity(pod):
    return {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}


def summarize(lines):
    """["added web-0", ...], leaving out trouble."""
    return [f"{line['kind']} {line['name']}" for line in lines if line["kind"] != "trouble"]


@pytest.fixture
def kube_probe(spawn):
    """Starts probes. Each must end cleanly, whatever it is in the middle of."""
    probes = []

    def start(server="", token_file="", ca_file="", node="node-a", env=None, prefix=()):
        probes.append(Probe(spawn(*prefix, BUILD / "tests/kube_probe", server, token_file, ca_file,
                                  node, stdin=PIPE, stdout=PIPE, text=True, env=env or {})))
        return probes[-1]

    yield start
    for probe in probes:
        probe.process.stdin.close()
        assert probe.process.wait(PATIENCE) == 0
        probe.reader.join()
