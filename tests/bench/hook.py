#!/usr/bin/python3
"""What the hook adds to a container's start, beside /bin/true."""
import json
import os
import statistics
import subprocess
import time

import harness
from support import BUILD, run


def time_call(argv, state):
    """As a runtime calls a hook: with the container's state in a pipe."""
    reader, writer = os.pipe()
    os.write(writer, state)
    os.close(writer)
    start = time.perf_counter()
    pid = os.posix_spawn(argv[0], argv, {}, file_actions=[(os.POSIX_SPAWN_DUP2, reader, 0)])
    _, status = os.waitpid(pid, 0)
    elapsed = time.perf_counter() - start
    os.close(reader)
    assert status == 0
    return elapsed * 1000


def time_stalled_call(argv):
    """Its input is cut short, and never ends."""
    start = time.perf_counter()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        os.write(process.stdin.fileno(), b"{")
        assert process.wait() == 0
    return time.perf_counter() - start


def container_state(number):
    names = {f"io.kubernetes.cri.{key}": "shop" for key in (
        "sandbox-namespace", "sandbox-name", "sandbox-uid", "container-name", "image-name")}
    return json.dumps({"ociVersion": "1.0.2", "id": f"{number:064x}", "status": "creating",
                       "pid": os.getpid(), "bundle": "/run/bundle",
                       "annotations": {**names, "podprof.io/schedule": "@hourly"}}).encode()


def measure(report, options):
    # As on a node, /run is in memory. The mount is this namespace's alone.
    run("mount", "-t", "tmpfs", "state", options.directory)
    config = options.directory / "hook.conf"
    config.write_text("grant-namespaces = *, !kube-system\n")
    hook = [BUILD / "podprof-hook", "prestart", "--state-dir", options.directory,
            "--config", config]
    grants = options.directory / "grants"

    true_ms, hook_ms = [], []
    for number in range(options.rounds):
        true_ms.append(time_call(["/bin/true"], container_state(number)))
        hook_ms.append(time_call(hook, container_state(number)))
    assert len(os.listdir(grants)) == options.rounds
    stalled = max(time_stalled_call([hook[0], stage, *hook[2:]])
                  for stage in ("prestart", "precreate"))
    run("umount", options.directory)

    true, prestart = statistics.median(true_ms), statistics.median(hook_ms)
    report.figure("/bin/true", true, "ms")
    report.figure("prestart, writing a grant", prestart, "ms")
    report.figure("prestart / true", prestart / true, "times", at_most=2)
    report.figure("slowest call whose input stalls", stalled, "s", at_most=1)


harness.main(measure, rounds=500)
