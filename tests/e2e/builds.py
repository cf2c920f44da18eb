"""Unusual builds of CPython, made by changing copies of the usual ones."""
import os
import re
import shutil
import struct
from pathlib import Path
from subprocess import PIPE

import pytest

from lab.containers import CGROUP_ROOT
from recording import PODPROF, installed_python
from support import TOOLS, WORKLOADS, run

MUSL_PYTHON = TOOLS / "python3.11-musl/bin/python"
DEBUG_PYTHON = TOOLS / "python-debug/usr/bin/python3.11d"
RIVALS = (WORKLOADS / "rivals.py").read_text()
ET_EXEC, ET_DYN = 2, 3
ARCHIVES = {"2.7": "lib/python2.7/config/libpython2.7.a", "3.7": "lib/libpython3.7m.nolto.a",
            "debian": "lib/python3.11/config-*/libpython3.11-pic.a"}
SYSTEM_LIBRARIES = ("-lm", "-lz", "-lexpat")


def home_of(version):
    return Path("/usr") if version == "debian" else installed_python(version).parents[1]


def environment(version, **more):
    """Lets a copy find the original's modules and libraries."""
    home = home_of(version)
    return {**os.environ, "PYTHONHOME": str(home), "LD_LIBRARY_PATH": str(home / "lib"), **more}


def copy_program(version, path):
    shutil.copy(home_of(version) / "bin" / ("python3" if version == "debian" else "python"), path)
    return path


def copy_library(version, path):
    pattern = "*/libpython3.11.so.1.0" if version == "debian" else "libpython*.so.1.0"
    shutil.copy(next((home_of(version) / "lib").glob(pattern)), path)
    return path


def elf_type(path):
    with open(path, "rb") as file:
        return struct.unpack("<16xH", file.read(18))[0]


def section(path, name):
    """Its place in the file, as a slice."""
    listing = run("readelf", "--wide", "--sections", path).stdout
    found = re.search(rf"\] {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", listing)
    return slice(int(found[1], 16), int(found[1], 16) + int(found[2], 16))


def hide_symbols(path):
    """Renames CPython's dynamic symbols. Such a program can load no extension module."""
    names, data = section(path, ".dynstr"), bytearray(path.read_bytes())
    data[names] = data[names].replace(b"Py", b"Zz")
    path.write_bytes(data)
    assert "Py" not in run("nm", "-D", path).stdout


def drop_section_headers(path):
    with open(path, "r+b") as file:
        file.seek(0x28)
        file.write(bytes(8))  # e_shoff
        file.seek(0x3c)
        file.write(bytes(4))  # e_shnum, e_shstrndx


def compile_c(output, *words):
    run("cc", "-o", output, *words)
    return output


def link_statically(version, path, *flags):
    archive = next(home_of(version).glob(ARCHIVES[version]))
    return compile_c(path, "-fno-lto", *flags, WORKLOADS / "linked.c", archive, *SYSTEM_LIBRARIES)


def inflate_section(path, name, size):
    """Moves a section to the end of the file, and adds a hole to it."""
    listing = run("readelf", "--wide", "--sections", path).stdout
    index = int(re.search(rf"(\d+)\] {re.escape(name)} ", listing)[1])
    with open(path, "r+b") as file:
        place = struct.unpack("<40xQ", file.read(48))[0] + 64 * index + 24
        offset, length = struct.unpack("<QQ", os.pread(file.fileno(), 16, place))
        end = (file.seek(0, os.SEEK_END) + 4095) // 4096 * 4096
        os.pwrite(file.fileno(), os.pread(file.fileno(), length, offset), end)
        os.pwrite(file.fileno(), struct.pack("<QQ", end, size), place)
        file.truncate(end + size)


def confined(runc, memory_limit):
    """The words that run podprof in a cgroup with this limit."""
    holder = runc.run("sleep", "3600", resources={"memory": {"limit": memory_limit}})
    hierarchy = CGROUP_ROOT / "memory" if (CGROUP_ROOT / "memory").is_dir() else CGROUP_ROOT
    return ("sh", "-c", 'echo $$ > "$0" && exec "$@"', f"{hierarchy}{holder.cgroup}/cgroup.procs",
            PODPROF)


def refusal(pid, *, program=(PODPROF,)):
    """The one line with which podprof turns a process down."""
    done = run(*program, "record", "-p", pid, "-d", "1s", "-f", "raw", "-o", "-", check=False)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    (line,) = done.stderr.splitlines()
    return line


def line_of(text):
    return RIVALS[:RIVALS.index(text)].count("\n") + 1


@pytest.fixture
def started(spawn):
    """Starts a program, and returns it once it has printed a line."""
    def until_it_speaks(*argv, **options):
        process = spawn(*argv, stdout=PIPE, text=True, **options)
        process.line = process.stdout.readline()
        assert process.line, f"{argv[0]} ended early"
        return process
    return until_it_speaks


@pytest.fixture
def check_rivals(record):
    """Checks what podprof makes of a process that runs rivals.py."""
    def both_threads_are_read(pid, version=None, sees_gil=True, **options):
        profile = record("-p", pid, "-m", "wall", "-r", 500, samples=10, **options)
        ends = {(stack[-1].function, stack[-1].line) for stack in profile.stacks}
        assert ("sleeps", line_of("    lock.acquire()\n\n")) in ends
        assert profile.percent("computes") == pytest.approx(50, abs=10)
        if version:
            number = "3.11" if version == "debian" else version.rstrip("t")
            assert profile.summary["processes"][0]["runtime"].startswith(f"CPython {number}.")
        if sees_gil:
            holders = record("-p", pid, "-m", "gil", samples=3, **options)
            assert holders.percent("computes") == 100
    return both_threads_are_read


@pytest.fixture(scope="session")
def embed(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("embed") / "game", WORKLOADS / "embed.c")
