"""Real runc containers. lab/containers.py lists the options."""
import pytest

from lab.containers import Host


@pytest.fixture
def runc():
    """runc.run("python3", "/workloads/split.py", uid=1000) starts a container for one test."""
    with Host() as host:
        yield host


@pytest.fixture(scope="module")
def module_runc():
    """The same, for containers that the tests of a module share."""
    with Host() as host:
        yield host
