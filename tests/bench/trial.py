"""One profiler on one target for a while, as seen from outside both."""
import contextlib
import re
import shutil
import signal
import subprocess
import time
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path

from plain_agent import cpu_seconds
from profilers import Output
from subjects import PROFILER_CPU, family_of, started
from support import wait_for

MIN_ALONE_SECONDS = 0.25
# A target that loses more of its time than this with no profiler is sharing its CPU.
MAX_CALM_GAPS = 0.04
RING_BUFFER = "map_type:\t27\n"

Reading = namedtuple("Reading", "time cpu target_cpu memory")


def memory_bytes(pid):
    """Its peak resident memory, and what the kernel holds for its BPF programs and maps. A ring
    buffer is mapped, and so is counted already."""
    total = 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            facts = path.read_text()
            if RING_BUFFER not in facts:
                total += sum(map(int, re.findall(r"^memlock:\s+(\d+)", facts, re.MULTILINE)))
    return total


@dataclass
class Trial:
    rate: int
    spawned: float  # seconds since 1970
    lead_in: float  # seconds from then to the window
    readings: list  # at the start of the window, after a tenth of it, and at its end
    output: Output
    pace: tuple = None  # the target's in the window
    pace_alone: tuple = None  # and just before and after the profiler's life

    def _per_second(self, counter, last=-1):
        start, end = self.readings[0], self.readings[last]
        return (getattr(end, counter) - getattr(start, counter)) / (end.time - start.time)

    @property
    def seconds(self):
        return self.readings[-1].time - self.readings[0].time

    @property
    def cores(self):
        return self._per_second("cpu")

    @property
    def early_cores(self):
        return self._per_second("cpu", last=1)

    @property
    def samples_per_second(self):
        return self.output.samples / self.output.seconds

    @property
    def due_per_second(self):
        """What the kernel's count of the target's CPU time calls for."""
        return self.rate * self._per_second("target_cpu")

    @property
    def gap_share(self):
        """None if the machine was too busy to tell."""
        alone = self.pace_alone[1]
        return self.pace[1] - alone if alone <= MAX_CALM_GAPS else None

    @property
    def throughput_lost(self):
        return 1 - self.pace[0] / self.pace_alone[0]


class _Running:
    def __init__(self, cleanup, profiler, target, rate, folder):
        self.profiler, self.rate, self.folder = profiler, rate, folder / profiler.name
        self.folder.mkdir()
        cleanup.callback(shutil.rmtree, self.folder)
        log = cleanup.enter_context(open(self.folder / "said", "w"))
        self.readings = []
        self.spawned, self.spawned_monotonic = time.time(), time.monotonic()
        self.process = cleanup.enter_context(started(
            profiler.argv(target.pid, rate, target.is_family), PROFILER_CPU, cwd=self.folder,
            stdout=log, stderr=subprocess.STDOUT))
        wait_for(lambda: profiler.announcement in self.said(), "sampling", 10, interval=0.002)
        self.announced = time.monotonic()

    def said(self):
        return (self.folder / "said").read_text(errors="replace")

    def read(self, target_pids):
        assert self.process.poll() is None, f"it ended early: {self.said()[-500:]}"
        own = family_of(self.process.pid)
        self.readings.append(Reading(time.monotonic(), sum(map(cpu_seconds, own)),
                                     sum(map(cpu_seconds, target_pids)),
                                     sum(map(memory_bytes, own))))

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        self.interrupted = time.monotonic()

    def result(self):
        output = self.profiler.read(self.folder, self.said())
        assert output.samples > 0, f"it took no sample: {self.said()[-500:]}"
        output.seconds = output.seconds or self.interrupted - self.announced
        return Trial(self.rate, self.spawned, self.readings[0].time - self.spawned_monotonic,
                     self.readings, output)


def _pace_alone(target, seconds):
    start = time.monotonic()
    time.sleep(max(seconds / 3, MIN_ALONE_SECONDS))
    return target.pace(start, time.monotonic())


def run(profilers, target, rate, seconds, folder):
    """Runs these profilers side by side, and returns a Trial for each. The window leaves out their
    starting and their writing."""
    target_pids = family_of(target.pid)
    before = target.pace and _pace_alone(target, seconds)
    with contextlib.ExitStack() as cleanup:
        running = [_Running(cleanup, each, target, rate, folder) for each in profilers]
        for pause in max(each.start_seconds for each in profilers), seconds / 10, seconds * 0.9:
            time.sleep(pause)
            for each in running:
                each.read(target_pids)
        for each in running:
            each.interrupt()
        for each in running:
            each.process.wait(timeout=30)
        after = target.pace and _pace_alone(target, seconds)
        trials = [each.result() for each in running]

    for trial in trials if target.pace else ():
        trial.pace = target.pace(trial.readings[0].time, trial.readings[-1].time)
        trial.pace_alone = [None if a is None else (a + b) / 2 for a, b in zip(before, after)]
    return trials
