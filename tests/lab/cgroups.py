"""A cgroup of the lab's own, under one new name in every hierarchy."""
import contextlib
import fcntl
import os
import secrets
from pathlib import Path

from support import wait_for

MOUNT = Path("/sys/fs/cgroup")
PREFIX = "podprof-node-"
UNIFIED = (MOUNT / "cgroup.controllers").exists()


def hierarchies():
    return [MOUNT] if UNIFIED else sorted(
        path for path in MOUNT.iterdir() if (path / "cgroup.procs").exists()
        and not path.is_symlink())


def lock(folder, flags=0):
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def remove(name):
    """Returns whether it is gone. A cgroup stays while it has a process."""
    # The first hierarchy's goes last, since leftovers are looked for there.
    for hierarchy in reversed(hierarchies()):
        for folder, _, _ in os.walk(hierarchy / name, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        if (hierarchy / name).exists():
            return False
    return True


def remove_abandoned():
    """A lab holds a lock on its cgroup, so one that is not locked was left by a killed lab."""
    for path in hierarchies()[0].glob(PREFIX + "*"):
        with contextlib.suppress(OSError):
            descriptor = lock(path, fcntl.LOCK_NB)
            remove(path.name)
            os.close(descriptor)


class Cgroup:
    def __init__(self):
        self.name = PREFIX + secrets.token_hex(4)
        turn = lock(hierarchies()[0])
        try:
            remove_abandoned()
            for hierarchy in hierarchies():
                self._create(hierarchy)
            self._lock = lock(hierarchies()[0] / self.name)
        finally:
            os.close(turn)

    def _create(self, hierarchy):
        (hierarchy / self.name).mkdir()
        if UNIFIED:
            # As any runtime does for its first container.
            for controller in (hierarchy / "cgroup.controllers").read_text().split():
                with contextlib.suppress(OSError):
                    (hierarchy / "cgroup.subtree_control").write_text(f"+{controller}")
        elif (hierarchy / "cpuset.cpus").exists():
            for file in ("cpuset.cpus", "cpuset.mems"):
                (hierarchy / self.name / file).write_text((hierarchy / file).read_text())

    def remove(self):
        wait_for(lambda: remove(self.name), f"cgroup {self.name} to empty")
        os.close(self._lock)
