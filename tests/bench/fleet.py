#!/usr/bin/python3
"""What a fleet of agents asks of a real API server, by the server's own audit log."""
import contextlib
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import harness
from lab.control_plane import ControlPlane, pod_path
from plain_agent import cpu_seconds, resident_mb, start_agent
from support import wait_for

LOADERS = 4


def create_pods(plane, nodes, count):
    def create(number):
        plane.api("POST", pod_path("shop", ""), {
            "metadata": {"name": f"pod-{number}"},
            "spec": {"nodeName": nodes[number % len(nodes)],
                     "containers": [{"name": "app", "image": "app"}]}})

    plane.create_namespace("shop")
    with ThreadPoolExecutor(LOADERS) as loaders:
        list(loaders.map(create, range(count)))


def count_requests(plane):
    return Counter(verb for verb, _ in plane.requests())


def start_agents(plane, token, nodes, running):
    """Returns once each of them watches."""
    agents = []
    for node in nodes:
        agents.append(start_agent(plane, token, node))
        running.callback(agents[-1].stop)
    wait_for(lambda: count_requests(plane)["watch"] >= len(nodes), "every watch")
    return agents


def measure(report, options):
    nodes = [f"node-{number}" for number in range(options.agents)]
    with ControlPlane(options.directory) as plane, contextlib.ExitStack() as running:
        create_pods(plane, nodes, options.pods)
        token = plane.create_agent_account()
        server = plane.api_server.process.pid

        cpu_before = cpu_seconds(server)
        agents = start_agents(plane, token, nodes, running)
        starting_cpu = cpu_seconds(server) - cpu_before
        at_start = count_requests(plane)

        time.sleep(options.seconds)
        at_rest = count_requests(plane) - at_start
        assert sum(agent.metric("pods") for agent in agents) == options.pods
        assert all(agent.metric("api_connected") for agent in agents)
        largest = max(resident_mb(agent.pid) for agent in agents)

    report.figure("agents", options.agents)
    report.figure("pods", options.pods)
    report.figure("requests to start, for each agent", at_start.total() / len(nodes))
    report.figure("server's CPU to start, for each agent", 1000 * starting_cpu / len(nodes), "ms")
    report.figure(f"watches renewed in {options.seconds} s at rest", at_rest["watch"])
    report.figure("other requests at rest", at_rest.total() - at_rest["watch"], at_most=0)
    report.figure("largest agent, resident", largest, "MB")


harness.main(measure, agents=100, pods=5000, seconds=65)
