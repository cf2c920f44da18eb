"""The hook with a state folder and a configuration of the test's own."""
import json
import subprocess

import pytest

from support import BUILD, WORKLOADS

HOOK = BUILD / "podprof-hook"
WRAPPER = BUILD / "podprof-runc"
PEEK = ("python3", "-c", (WORKLOADS / "peek.py").read_text())


def in_pod(namespace, container="web"):
    """What containerd says of a pod's container."""
    return {f"io.kubernetes.cri.{key}": value for key, value in {
        "container-type": "container", "sandbox-namespace": namespace, "sandbox-name": "web-0",
        "sandbox-uid": "uid-1", "container-name": container, "image-name": "shop:1"}.items()}


class Hook:
    def __init__(self, folder):
        self.state = folder / "state"
        self.config = folder / "hook.conf"
        self.configure("")

    def configure(self, text):
        self.config.write_text(text)
        self.config.chmod(0o644)

    def argv(self, stage):
        return [str(HOOK), stage, "--state-dir", str(self.state), "--config", str(self.config)]

    def call(self, stage, given):
        """Runs a stage, which must succeed whatever it is given, and returns its output."""
        text = given if isinstance(given, bytes) else json.dumps(given).encode()
        return subprocess.run(self.argv(stage), input=text, stdout=subprocess.PIPE, check=True,
                              timeout=60).stdout

    def in_spec(self, *stages):
        return {stage: [{"path": str(HOOK), "args": self.argv(stage)}]
                for stage in stages or ("prestart", "poststop")}

    def wrapper(self, runtime="runc"):
        return ("env", f"PODPROF_STATE_DIR={self.state}", f"PODPROF_HOOK_CONFIG={self.config}",
                f"PODPROF_RUNTIME={runtime}", str(WRAPPER))

    def path(self, id):
        return self.state / "grants" / f"{id}.json"

    def grant(self, id):
        return json.loads(self.path(id).read_text())

    def files(self):
        return sorted(path.name for path in (self.state / "grants").iterdir())

    def log(self):
        return (self.state / "hook.log").read_text()


@pytest.fixture
def hook(tmp_path):
    return Hook(tmp_path)
