"""On Debian's own kernel, in a virtual machine: Yama, cgroup v2 alone, and an older verifier."""
import json
import shlex

import pytest

from lab.containers import Container, make_bundle, new_id
from lab.machine import Machine
from recording import PODPROF, Profile
from support import WORKLOADS, wait_for

pytestmark = pytest.mark.full

USER = ("setpriv", "--reuid=1000", "--regid=1000", "--clear-groups")
# The checkout may lie in a home folder that the user cannot enter.
PUBLIC = "/run/public"
BRIEF = """
import time
def in_command():
    end = time.process_time() + 1
    while time.process_time() < end:
        sum(range(1000))
in_command()
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("machine")) as booted:
        booted.run("install", "-D", "-t", PUBLIC, PODPROF, PODPROF.with_name("podprof-job"),
                   WORKLOADS / "named.py")
        yield booted
        assert "Call Trace" not in booted.console()


@pytest.fixture(scope="module")
def web(machine):
    """A container of the machine that runs split.py as a user, with a CPU limit."""
    id = new_id()
    web = Container(["runc"], id, machine.folder / "web", f"/pods/{id}")
    script = "import runpy; s = runpy.run_path('/workloads/split.py'); print('up'); s['work']()"
    make_bundle(web.bundle, ["python3", "-S", "-c", script], cgroups_path=web.cgroup, uid=1000,
                resources={"cpu": {"quota": 80000, "period": 100000}})
    web.pid = int(machine.shell(f"cd {web.bundle} && runc run --detach --pid-file pid {id} "
                                ">output 2>&1 && cat pid || cat output").stdout)
    wait_for(lambda: "up" in web.output(), "the container", timeout=300)
    return web


def set_yama(machine, scope):
    machine.shell(f"echo {scope} >/proc/sys/kernel/yama/ptrace_scope")


def with_only(*capabilities):
    return "setpriv", "--bounding-set=-all" + "".join(f",+{name}" for name in capabilities)


def start_spinner(machine, *python):
    """The PID of a process that is busy in `in_process`."""
    command = shlex.join(map(str, [*python, "-S", f"{PUBLIC}/named.py", "in_process"]))
    return int(machine.shell(f"cd $(mktemp -d); mkfifo said; {command} >said & "
                             "read -r _ <said && echo $!").stdout)


def record(machine, *arguments, wrapper=()):
    """A Profile, with podprof's messages in `.said`."""
    files = f"/tmp/{new_id()}.txt", f"/tmp/{new_id()}.json"
    done = machine.run(*wrapper, f"{PUBLIC}/podprof", "record", "-f", "raw", "-o", files[0],
                       "--summary", files[1], *arguments)
    stacks, summary = (machine.run("cat", file).stdout for file in files)
    profile = Profile(stacks, json.loads(summary))
    profile.said = done.stderr
    return profile


def assert_is_split(profile):
    shares = [profile.percent(function) for function in ("heavy", "medium", "light")]
    assert sum(shares) > 90 and shares[0] > shares[2] > 0


def test_a_container_is_mapped_on_cgroup_v2_with_yama_at_2(machine, web):
    set_yama(machine, 2)
    assert machine.run("cat", f"/proc/{web.pid}/cgroup").stdout == f"0::{web.cgroup}\n"

    profile = record(machine, "--container", web.id[:12], "-d", "2s", "-r", 200,
                     wrapper=with_only("sys_ptrace", "dac_read_search"))
    assert_is_split(profile)
    assert [each["pid"] for each in profile.summary["processes"]] == [web.pid]
    resources = profile.summary["resources"]
    assert resources["cpu_limit_millicores"] == 800 and resources["cpu_seconds"] > 0


def test_a_user_profiles_a_launched_command_with_yama_at_1(machine):
    set_yama(machine, 1)
    profile = record(machine, "--", "python3", "-S", "-c", BRIEF, wrapper=USER)
    assert profile.count("in_command") > 10


def test_a_user_who_attaches_with_yama_at_1_is_told_to_launch(machine):
    set_yama(machine, 1)
    pid = start_spinner(machine, *USER, "python3")
    done = machine.run(*USER, f"{PUBLIC}/podprof", "record", "-p", pid, "-d", "1s",
                       "-o", "/tmp/refused.svg", check=False)
    machine.run("kill", pid)
    assert done.returncode == 1
    assert "Yama" in done.stderr and "podprof record -- COMMAND" in done.stderr
