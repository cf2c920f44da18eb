#!/usr/bin/python3
"""An idle agent on a full node, beside `kubectl get pods --watch` of the same pods.

Meanwhile the agent is probed every 10 seconds and scraped every 15, as in a cluster.
"""
import contextlib
import secrets
import time

import harness
from lab.control_plane import BIN, ControlPlane
from lab.service import Service
from plain_agent import cpu_seconds, resident_mb, start_agent

NODE = "full-node"
VISITS = {"/healthz": 10, "/readyz": 10, "/metrics": 15}


def create_pod(plane, number):
    """A Deployment's pod with a sidecar, and the bulk that such pods carry."""
    app = f"service-{number // 5}"
    plane.create_pod(
        "shop", f"{app}-5d8f7c9b4-{number:05}", NODE,
        {name: secrets.token_hex(32) for name in ("app", "proxy")},
        labels={"pod-template-hash": "5d8f7c9b4", **{f"app.kubernetes.io/{key}": app for key in (
            "name", "instance", "component", "part-of", "managed-by", "version")}},
        annotations={"example.com/settings": "x" * 4000},
        ownerReferences=[{"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": True,
                          "name": f"{app}-5d8f7c9b4", "uid": app}])


def start_kubectl(plane, pods):
    kubectl = Service(
        [BIN / "kubectl", "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.directory, "get",
         "pods", "--all-namespaces", "--watch", f"--field-selector=spec.nodeName={NODE}"],
        plane.directory / "kubectl.log", lambda: kubectl.output().count("\n") > pods)
    return kubectl.start()


def rest(agent, seconds):
    start = time.monotonic()
    for second in range(1, seconds + 1):
        time.sleep(max(0, start + second - time.monotonic()))
        for path, period in VISITS.items():
            if second % period == 0:
                assert agent.get(path)[0] == 200


def measure(report, options):
    with ControlPlane(options.directory) as plane, contextlib.ExitStack() as running:
        plane.create_namespace("shop")
        for number in range(options.pods):
            create_pod(plane, number)
        agent = start_agent(plane, plane.create_agent_account(), NODE)
        running.callback(agent.stop)
        kubectl = start_kubectl(plane, options.pods)
        running.callback(kubectl.stop)
        assert agent.metric("pods") == options.pods

        pids = (agent.pid, kubectl.process.pid)
        before = [cpu_seconds(each) for each in pids]
        rest(agent, options.seconds)
        cpu = [100 * (cpu_seconds(each) - start) / options.seconds
               for each, start in zip(pids, before)]
        memory = [resident_mb(each) for each in pids]
        assert agent.metric("api_connected") == 1

    report.figure("pods", options.pods)
    report.figure("agent, resident", memory[0], "MB", at_most=20)
    report.figure("kubectl, resident", memory[1], "MB")
    report.figure("agent to kubectl, resident", memory[0] / memory[1], "times")
    report.figure(f"agent, CPU over {options.seconds} s", cpu[0], "% of a core", at_most=0.1)
    report.figure("kubectl, CPU", cpu[1], "% of a core")


harness.main(measure, pods=250, seconds=60)
