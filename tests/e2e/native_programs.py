"""Native programs whose right profile is known, built as they would be for production."""
import os
import re
import subprocess
from collections import Counter

from support import WORKLOADS, run

SOURCES = WORKLOADS / "native"
OPTIMISED = ("-O2", "-g", "-fomit-frame-pointer")
SHARES = {"heavy": 60, "medium": 30, "light": 10}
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
                   for sample in text.strip().split("\n\n"))
