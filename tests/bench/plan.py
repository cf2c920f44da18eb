"""Which profiler runs on which workload and for how long, and the rounds that carry that out."""
import itertools
import statistics
import subprocess
import sys
from collections import defaultdict, namedtuple

import trial
from profilers import KERNEL
from subjects import DEBIAN, Django, Gauge, Script

RATE, USUAL_RATE, HIGHEST_RATE = 1000, 99, 10000
COMMON, NEWEST, OLD = "3.12", "3.15", "3.10"

SPLIT = Script("split.py", (40, 0))
PARKED = Script("split.py", (40, 64))
MIX = Script("stdlib_mix.py")
CHURN = Script("churn.py")
CLOCK = Script("clock.py", ("spin",))
DJANGO = Django(workers=8)
DEEP = Script("split.py", (400, 0))
COSTED = (SPLIT, MIX, PARKED)
TENFOLD = {"depth": (SPLIT, DEEP),
           "threads": (PARKED, Script("split.py", (40, 640))),
           "processes": (SPLIT, Script("split.py", (40, 0), processes=10))}
# What stands in for a workload when the time spent inside it is measured.
GAUGES = {SPLIT: Gauge(40, 0), MIX: Gauge(40, 0), PARKED: Gauge(40, 64), DEEP: Gauge(400, 0)}

Key = namedtuple("Key", "workload version profiler rate", defaults=[RATE])
Case = namedtuple("Case", "workload version profilers seconds rate once", defaults=[RATE, False])


class Plan:
    """Each part has a method of the same name, which yields its cases."""
    PARTS = ("cost", "churn", "throughput", "django", "attach", "scaling", "memory")

    def __init__(self, options, profilers):
        self.long, self.brief = options.seconds, options.brief_seconds
        self.profilers, self.folder = profilers, options.directory
        self.engines = tuple(each for each in profilers if each.is_ours)
        self.rivals = {}  # by workload, the Key of the peer that looked cheapest

    def _on(self, *versions):
        return [(version, each) for version in versions for each in self.profilers
                if each.reads(version)]

    def _once_each(self):
        return [(version, each) for version, each in self._on(COMMON, NEWEST)
                if version == COMMON or not each.is_ours]

    def _gauge(self, workload, version, profiler):
        """Most of the kernel engine's cost is inside the target, so it is measured for longer."""
        return Case(GAUGES[workload], version, (profiler,),
                    self.brief * (2 if profiler == KERNEL else 0.5))

    def _find_rival(self, workload):
        """There is no time to run every peer for long, so a glance picks the one to beat."""
        glance = run([Case(workload, version, (each,), self.brief / 2)
                      for version, each in self._on(COMMON, NEWEST) if not each.is_ours],
                     1, self.folder)
        return min(glance, default=Key(workload, COMMON, None), key=lambda key: statistics.median(
            each.cores / each.samples_per_second for each in glance[key]))

    def cost(self):
        for workload in COSTED:
            rival = self.rivals[workload] = self._find_rival(workload)
            for version, each in self._on(COMMON, NEWEST):
                decides = version == rival.version and (each.is_ours or each == rival.profiler)
                yield Case(workload, version, (each,), self.long if decides else self.brief)
                yield self._gauge(workload, version, each)

    def churn(self):
        # No cost is taken from these, and the kernel engine does not get in the reader's way.
        for version, seconds in (OLD, self.long), (COMMON, self.long), (NEWEST, self.brief):
            yield Case(CHURN, version, self.engines, seconds)
        for version, each in self._on(OLD, COMMON, NEWEST):
            if not each.is_ours:
                decides = version == OLD and not each.pauses
                yield Case(CHURN, version, (each,), self.long if decides else self.brief)

    def throughput(self):
        for version, each in self._once_each():
            yield Case(GAUGES[SPLIT], version, (each,), self.brief, USUAL_RATE)
        for each in self.engines:
            yield Case(GAUGES[SPLIT], COMMON, (each,), self.brief / 2, HIGHEST_RATE)

    def django(self):
        for version, each in self._on(DEBIAN):
            yield Case(DJANGO, version, (each,), self.brief * 1.5)

    def attach(self):
        for version, each in self._once_each():
            yield Case(CLOCK, version, (each,), self.brief / 5)

    def scaling(self):
        for workload in dict.fromkeys(itertools.chain(*TENFOLD.values())):
            for version, each in self._once_each():
                if not each.pauses and (workload.processes == 1 or version == COMMON):
                    yield Case(workload, version, (each,), self.brief)
        for workload, each in itertools.product((SPLIT, DEEP), self.engines):
            yield self._gauge(workload, COMMON, each)

    def memory(self):
        yield Case(SPLIT, COMMON, self.engines, self.long, HIGHEST_RATE, once=True)

    def _cases(self, parts):
        """Where two parts want the same run, the longer one serves both."""
        longest = {}
        for case in itertools.chain(*(getattr(self, part)() for part in parts)):
            same = case._replace(seconds=None)
            longest[same] = max(case, longest.get(same, case), key=lambda each: each.seconds)
        return [case for case in longest.values() if case.profilers]

    def carry_out(self, parts, rounds):
        return run(self._cases(parts), rounds, self.folder)


def _try(case, target, folder):
    """A run that fails is reported and left out, so that it does not waste all the others."""
    name = (f"{case.workload} on {case.version} at {case.rate} Hz, "
            f"{' and '.join(each.name for each in case.profilers)}")
    try:
        trials = trial.run(case.profilers, target, case.rate, case.seconds, folder)
    except (AssertionError, OSError, ValueError, subprocess.TimeoutExpired) as error:
        print(f"  {name}: FAILED: {error}", file=sys.stderr)
        return []
    print(f"  {name}:", "; ".join(f"{each.samples_per_second:.0f} samples/s for {each.cores:.2%}"
                                  for each in trials), file=sys.stderr)
    return trials


def run(cases, rounds, folder):
    """Returns lists of trials by Key. In each round every workload is started anew, and the
    profilers take turns on it, starting with a different one."""
    turns, results = defaultdict(list), defaultdict(list)
    for case in cases:
        turns[case.workload, case.version].append(case)
    for number, ((workload, version), row) in itertools.product(range(rounds), turns.items()):
        first = number % len(row)
        with workload.start(version, folder) as target:
            for case in row[first:] + row[:first]:
                if number == 0 or not case.once:
                    for profiler, each in zip(case.profilers, _try(case, target, folder)):
                        results[Key(workload, version, profiler, case.rate)].append(each)
    return dict(results)
