#!/usr/bin/python3
"""What sampling costs and how true it is, beside py-spy, Austin and profiling.sampling.

Prints Markdown, and its progress on standard error. docs/sampling-cost.md has the method.
"""
import os
import signal
import sys

import harness
import figures
import profilers
import subjects
import verdicts
from plan import Plan
from support import run
from tables import Tables

PROFILERS = {each.name: each for each in profilers.ALL}


def choose(kind, words, known):
    chosen = words.replace(",", " ").split()
    if not chosen or not set(chosen) <= set(known):
        sys.exit(f"--{kind} takes some of {','.join(known)}, and not {words!r}")
    return [name for name in known if name in chosen]


def measure(report, options):
    parts = choose("parts", options.parts, Plan.PARTS)
    chosen = [PROFILERS[name] for name in choose("profilers", options.profilers, PROFILERS)]
    if min(options.seconds, options.brief_seconds, options.rounds) <= 0:
        sys.exit("seconds and rounds must be above 0")
    if subjects.TARGET_CPU == subjects.PROFILER_CPU:
        sys.exit("this needs two CPUs: one for the target, and one for the profiler")
    os.sched_setaffinity(0, {subjects.PROFILER_CPU})
    # In a background job SIGINT is ignored, and the profilers would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    run("mount", "-t", "tmpfs", "profiles", options.directory)
    try:
        plan = Plan(options, chosen)
        results = figures.Results(plan.carry_out(parts, options.rounds))
    finally:
        run("umount", "--lazy", options.directory)

    print(f"\nEach cell is the median of {options.rounds} rounds, and their range.")
    Tables(results).print(parts)
    misses = verdicts.judge(results, plan.rivals, plan.engines, parts)
    print("", *(f"MISSED by the {miss}" for miss in misses), sep="\n")
    report.missed = bool(misses)


harness.main(measure, parts=",".join(Plan.PARTS), profilers=",".join(PROFILERS), seconds=10.0,
             brief_seconds=1.0, rounds=3)
