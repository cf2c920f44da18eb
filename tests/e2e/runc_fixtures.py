"""Real runc containers. lab/containers.py lists the options."""
import pytest

from lab.containers import CGROUP_ROOT, Host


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


@pytest.fixture
def confine(runc):
    """confine(64) is the start of a command line that runs the rest in a cgroup of 64 MiB."""
    def words(mib):
        holder = runc.run("sleep", "3600", resources={"memory": {"limit": mib << 20}})
        hierarchy = CGROUP_ROOT / "memory" if (CGROUP_ROOT / "memory").is_dir() else CGROUP_ROOT
        return ["/bin/sh", "-c", 'echo $$ > "$0" && exec "$@"',
                f"{hierarchy}{holder.cgroup}/cgroup.procs"]
    return words
