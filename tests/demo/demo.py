"""`make demo`: profiles bookshop.py in a runc container, or else as a plain process.

usage: demo.py FLAMEGRAPH [SECONDS]

The container's part runs as root in tests/lab/sealed, and hands the profile back on standard
output, so that the flame graph is written by the user and root leaves no file behind.
"""
import json
import os
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from lab.containers import ContainerError, Host  # noqa: E402

BUILD = Path(os.environ.get("PODPROF_BUILD", HERE.parents[1] / "build"))
SEALED = HERE.parent / "lab/sealed"
APPLICATION = HERE / "bookshop.py"
RATE_HZ = 199
SHOWN = 6
PATIENCE_SECONDS = 60


class NoContainers(Exception):
    """The machine's fault, and not podprof's."""


def say(text):
    print(f"demo: {text}", file=sys.stderr, flush=True)


def last_line(text):
    return text.strip().rpartition("\n")[2]


def start_bookshop(host, state, seconds):
    config = host.folder / "hook.conf"
    config.touch(mode=0o600)
    flags = ["--state-dir", str(state), "--config", str(config)]
    hooks = {stage: [{"path": str(BUILD / "podprof-hook"), "args": ["podprof-hook", stage, *flags]}]
             for stage in ("prestart", "poststop")}
    request = f"duration={seconds}s rate={RATE_HZ} format=raw function"
    say(f'starting a runc container with the hook, and podprof.io/profile="{request}"')
    host.run("python3", "/app/bookshop.py", id="bookshop", uid=1000, hooks=hooks,
             files={"/app/bookshop.py": APPLICATION.read_text()},
             annotations={"podprof.io/profile": request})
    if not (state / "grants/bookshop.json").exists():
        sys.exit((state / "hook.log").read_text() + "demo: the hook wrote no grant")


def wait_for_profile(agent):
    """Follows the agent's log to the end of the request, and returns the line about its files."""
    saved, log = None, []
    for text in agent.stderr:
        log.append(text)
        line = json.loads(text)
        if line["msg"] == "request accepted":
            say("the agent has found the hook's grant, and is profiling")
        elif line["msg"] == "profile saved":
            saved = line
        elif line["msg"] == "request done":
            return saved
        elif line["msg"] == "request failed":
            break
    sys.exit("".join(log) + "demo: the agent made no profile")


def inside_the_seal(seconds):
    with Host() as host:
        try:
            host.run("true").delete()
        except (ContainerError, OSError) as error:
            return {"obstacle": last_line(str(error))}

        state, output = host.folder / "run", host.folder / "profiles"
        start_bookshop(host, state, seconds)
        # An empty environment, so that it finds no cluster and no store of the user's.
        with subprocess.Popen([BUILD / "podprof-agent", "--state-dir", state, "--output", output,
                               "--data-dir", host.folder / "data", "--log-format", "json"],
                              env={}, stderr=subprocess.PIPE, text=True) as agent:
            watchdog = threading.Timer(int(seconds) + PATIENCE_SECONDS, agent.kill)
            watchdog.start()
            try:
                saved = wait_for_profile(agent)
            finally:
                watchdog.cancel()
                agent.terminate()
                agent.communicate()
        return {"flamegraph": Path(saved["flamegraph"]).read_text(),
                "stacks": next(output.rglob("*.folded")).read_text()}


def profile_in_a_container(seconds):
    if os.geteuid() != 0:
        say("containers need root, so this uses sudo")
    trial = subprocess.run([SEALED, "true"], stderr=subprocess.PIPE, text=True)
    if trial.returncode != 0:
        raise NoContainers(last_line(trial.stderr).split("exec: ")[-1])

    done = subprocess.run([SEALED, sys.executable, "-B", __file__, "--inside", seconds],
                          stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(1)
    result = json.loads(done.stdout)
    if "obstacle" in result:
        raise NoContainers(result["obstacle"])
    return result


def record(seconds, output):
    """podprof starts the program itself, which needs no right even under Yama."""
    command = [BUILD / "podprof", "record", "--function", "-d", seconds, "-r", str(RATE_HZ),
               "-o", output, "--", sys.executable, APPLICATION]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as podprof:
        said = ""
        for line in podprof.stderr:
            said += line
            if "waiting for" in line:
                podprof.terminate()  # which it passes on to the bookshop
    if not output.exists():
        sys.exit(said + "demo: podprof made no profile")
    return output.read_text()


def profile_a_plain_process(seconds):
    # `record` writes one format at a time.
    with tempfile.TemporaryDirectory() as folder:
        return {"flamegraph": record(seconds, Path(folder, "profile.svg")),
                "stacks": record(seconds, Path(folder, "profile.folded"))}


def print_hottest(stacks):
    own, total, samples = Counter(), Counter(), 0
    for line in stacks.replace(f"{HERE}/", "").splitlines():
        stack, count = line.rsplit(" ", 1)
        frames = stack.split(";")
        samples += int(count)
        own[frames[-1]] += int(count)
        total.update(dict.fromkeys(frames, int(count)))

    print("\nThe hottest functions, by their share of CPU time:\n\n   own  total  function")
    for frame, count in own.most_common(SHOWN):
        print(f"{count / samples:6.0%} {total[frame] / samples:6.0%}  {frame}")


def main(flamegraph, seconds="5"):
    if flamegraph == "--inside":
        return json.dump(inside_the_seal(seconds), sys.stdout)
    try:
        profile = profile_in_a_container(seconds)
    except NoContainers as reason:
        say(f"containers cannot run here ({reason})")
        say("profiling the same application as a plain process")
        profile = profile_a_plain_process(seconds)

    Path(flamegraph).write_text(profile["flamegraph"])
    print_hottest(profile["stacks"])
    print(f"\nOpen the flame graph in a browser: {Path(flamegraph).resolve()}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
