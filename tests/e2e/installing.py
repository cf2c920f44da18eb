"""Running make, and podprof as `make install` leaves it."""
import os

import pytest

from support import BUILD, ROOT, run

COMMANDS = ("podprof", "podprof-agent", "podprof-hook", "kubectl-podprof")
BINARIES = (*COMMANDS, "podprof-job")
VERSION = (ROOT / "VERSION").read_text().strip()


def make(*words, source=None, **options):
    """Without `source`, it takes this run's own build as it is."""
    where = ("-C", source) if source else ("-C", ROOT, "--old-file=all", f"BUILD={BUILD}")
    # The make that runs the tests would hand its own variables on.
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "BUILD", "SANITIZE", "CC", "CFLAGS")}
    return run("make", *where, *words, env=environment, timeout=1200, **options)


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder
