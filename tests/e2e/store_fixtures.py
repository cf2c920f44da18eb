"""A node path and its uploader, run through tests/tools/store_driver, and stores to upload to."""
import json
import subprocess
import threading
from pathlib import Path

import pytest

from store_mocks import S3, Reply
from support import BUILD, run, wait_for

DRIVER = BUILD / "tests/store_driver"
START = 1798193700  # 2026-12-25 10:15:00 UTC


class NodePath:
    """`variables` is the whole environment, so nothing of this machine's own is ever used."""

    def __init__(self, folder, spawn):
        self.output = folder / "profiles"
        self.variables = {"PODPROF_OUTPUT": self.output}
        self.process = None
        self._log = folder / "events"
        self._spawn = spawn

    def configure(self, *variables, **flags):
        """Takes dictionaries of variables, and the agent's flags such as upload_region."""
        for more in (*variables, {f"PODPROF_{name.upper()}": flags[name] for name in flags}):
            self.variables.update(more)
        return self

    def environment(self):
        return {name: str(value) for name, value in self.variables.items()}

    def run(self, *words, check=True):
        done = run(DRIVER, *words, env=self.environment(), check=check)
        assert "hush" not in done.stdout + done.stderr
        return done

    def save(self, name="a", **spec):
        """Saves as a supervisor does, tells the uploader if it runs, and returns the profile."""
        spec = {"namespace": "shop", "workload": "web", "pod": "web-0", "container": "app",
                "id": name, "start": START, **spec}
        path = Path(json.loads(self.run("save", json.dumps(spec)).stdout)["profile"])
        if self.process:
            self._send(f"saved {path}")
        return path

    def start(self):
        with open(self._log, "ab") as log:
            self.process = self._spawn(DRIVER, "serve", env=self.environment(), text=True,
                                       stdin=subprocess.PIPE, stdout=log)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def close(self):
        if self.process:
            self.process.stdin.close()
            assert self.process.wait(60) == 0

    def _send(self, line):
        print(line, file=self.process.stdin, flush=True)

    def events(self, kind, path=None):
        text = self._log.read_text()
        assert "hush" not in text
        events = map(json.loads, text.split("\n")[:-1])
        return [event for event in events
                if event["type"] == kind and (not path or event["path"] == str(path))]

    def wait(self, kind, path=None, count=1):
        """Waits until there are that many such events, and returns the last of them."""
        wait_for(lambda: len(self.events(kind, path)) >= count, f"{kind} (see {self._log})")
        return self.events(kind, path)[count - 1]

    def stats(self):
        count = len(self.events("stats")) + 1
        self._send("stats")
        return self.wait("stats", count=count)

    def files(self, prefix=""):
        """What a store should hold once everything is uploaded."""
        return {f"{prefix}{path.relative_to(self.output)}": path.read_bytes()
                for path in self.output.rglob("[!.]*") if path.is_file()}


@pytest.fixture
def node_path(tmp_path, spawn):
    node = NodePath(tmp_path, spawn)
    yield node
    node.close()


@pytest.fixture
def mock_s3():
    with S3() as mock:
        yield mock


@pytest.fixture
def hang():
    """A fault for a mock: no answer until the test is over."""
    over = threading.Event()
    yield lambda request: over.wait() and Reply(500)
    over.set()
