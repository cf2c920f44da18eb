#!/usr/bin/python3
"""From an annotation to the first sample, with the shipped image and manifests on the lab.

The time runs from before the annotation is sent. The sample is dated by the target's own stack.
"""
import gzip
import json
import re
import statistics
import time

import harness
from lab import pods
from lab.cluster import Cluster
from support import WORKLOADS, wait_for


def time_one_request(cluster, request_id):
    """Returns the milliseconds until the API server answered, and until the first sample."""
    sent_ms = time.time() * 1000
    cluster.annotate("default", "clock", {f"podprof.io/profile.{request_id}": "1s mode=wall"})
    answered_ms = time.time() * 1000

    time.sleep(1)  # asking for the result now would compete with what is being timed
    result = json.loads(wait_for(
        lambda: cluster.annotations("default", "clock").get(f"podprof.io/result.{request_id}"),
        "the result"))
    assert result["state"] == "done", result
    profile = gzip.decompress(cluster.node.path(result["profiles"][0]["path"]).read_bytes())
    first_ms = min(map(int, re.findall(rb"at_(\d{13})", profile)))
    return answered_ms - sent_ms, first_ms - sent_ms


def measure(report, options):
    with Cluster(options.directory) as cluster:
        cluster.install()
        clock = pods.container("clock", "python3", "-c", (WORKLOADS / "clock.py").read_text())
        cluster.start_pod(pods.pod("default", "clock", [clock]))
        answers, samples = zip(*(time_one_request(cluster, f"round-{number}")
                                 for number in range(options.rounds)))

    report.figure("requests", options.rounds)
    report.figure("annotation to first sample, median", statistics.median(samples), "ms",
                  at_most=250)
    report.figure("annotation to first sample, slowest", max(samples), "ms")
    report.figure("the annotation's own round trip, median", statistics.median(answers), "ms")


harness.main(measure, rounds=15)
