"""Native programs whose right profile is known, built as they would be for production."""
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from lab.containers import bind
from recording import PODPROF
from support import WORKLOADS, run, wait_for

SOURCES = WORKLOADS / "native"
OPTIMISED = ("-O2", "-g", "-fomit-frame-pointer")
SHARES = {"heavy": 60, "medium": 30, "light": 10}
FAST = ("-r", 1999)
TRUNCATED = "[truncated]"
LEAST = ("setpriv", "--bounding-set=-all,+sys_ptrace,+dac_read_search,+perfmon", PODPROF)
COMPILERS = {
    "c": ("cc", *OPTIMISED),
    "cc": ("c++", *OPTIMISED),
    "go": ("go", "build"),
    "rs": ("/usr/bin/rustc", "-O", "-g"),
}


def build(source, output, *flags):
    compiler = COMPILERS[source.rpartition(".")[2]]
    run(*compiler, *flags, "-o", output, SOURCES / source, timeout=300,
        env={**os.environ, "CGO_ENABLED": "0", "GOCACHE": str(output.parent / "go-cache")})
    return output


def start(spawn, *argv):
    """Returns the process once it has printed its first line."""
    process = spawn(*argv, stdout=subprocess.PIPE)
    assert process.stdout.readline(), f"{argv} ended early"
    return process


@pytest.fixture(scope="session")
def native_folder(tmp_path_factory):
    """A folder that any user may read, as a container's must."""
    folder = tmp_path_factory.mktemp("programs")
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def native_shares(native_folder):
    return build("shares.c", native_folder / "shares")


@pytest.fixture(scope="session")
def native_scenes(native_folder):
    return build("scenes.c", native_folder / "scenes", "-fno-optimize-sibling-calls")


@pytest.fixture
def native_scene(spawn, native_scenes):
    return lambda *words: start(spawn, native_scenes, *words)


def start_container(runc, *argv, **options):
    container = runc.run(*argv, uid=1000, **options)
    wait_for(lambda: "ready" in container.output(), "the program to start", timeout=180)
    return container


def contained(runc, program, *arguments, **options):
    """The program is where the host has no such file."""
    return start_container(runc, f"/app/{program.name}", *arguments,
                           mounts=[bind(program.parent, "/app")], **options)


def has_calls(stack, *calls):
    return any(stack[at:at + len(calls)] == calls for at in range(len(stack)))


def percent_with(profile, *calls):
    """The share of whole stacks in which each of these functions calls the next."""
    return 100 * sum(count for stack, count in named_stacks(profile).items()
                     if has_calls(stack, *calls) and TRUNCATED not in stack) / profile.total


def runtimes(profile):
    return {each["name"]: each.get("runtime") for each in profile.summary["processes"]}


def wait_for_work(pid, seconds):
    """Until its main thread has used that much more CPU time."""
    def used():
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    wanted = used() + seconds
    wait_for(lambda: used() > wanted, f"{seconds} s of work")


def bare(function):
    """"shop::Stove::burn(long) const" and "main.burn" are both "burn"."""
    return re.split(r"::|\.", re.sub(r"\(.*|::h[0-9a-f]{16}$", "", function))[-1]


def percent_by_function(stacks):
    """Takes a count of stacks of names; a function's share includes its callees."""
    shares = Counter()
    for stack, count in stacks.items():
        for function in set(map(bare, stack)):
            shares[function] += 100 * count / stacks.total()
    return shares


def named_stacks(profile):
    stacks = Counter()
    for stack, count in profile.stacks.items():
        stacks[tuple(frame.function for frame in stack)] += count
    return stacks


def perf_record(pid, rate, seconds, output):
    """The command that has perf sample as podprof does, and leave nothing in the home folder."""
    return ("perf", "record", "--call-graph", "dwarf", "-e", "cpu-clock", "-F", rate, "-p", pid,
            "--no-buildid-cache", "--no-bpf-event", "-o", output, "--", "sleep", seconds)


def perf_stacks(data):
    text = run("perf", "script", "-i", data, "-F", "ip,sym", "--no-inline", timeout=300).stdout
    return Counter(tuple(line.split(None, 1)[1] for line in sample.splitlines())
                   for sample in re.split(r"\n\n+", text.strip()))
