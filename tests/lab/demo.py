"""`make demo-cluster`: the kubectl flow, on a real one-node Kubernetes that is gone afterwards.

usage: demo.py FOLDER    (the profile and its flame graph are copied there)
"""
import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from lab import pods
from lab.cluster import Cluster
from support import BUILD, wait_for

STATE = r"{.metadata.annotations.podprof\.io/state}"
RESULT = r"{.metadata.annotations.podprof\.io/result}"


def say(text):
    print(f"\n== {text}", flush=True)


def kubectl(cluster, *words):
    print(f"$ kubectl {shlex.join(words)}", flush=True)
    return cluster.kubectl(*words).stdout


def show(cluster, *words):
    print(kubectl(cluster, *words), end="", flush=True)


def profile_a_pod(cluster):
    say("Starting gunicorn and a sidecar: not root, a read-only root, no capabilities")
    cluster.start_pod(pods.shop("default", "web-0"))
    show(cluster, "get", "pods")

    say("Installing podprof")
    cluster.load_image(BUILD / "podprof-image.tar")
    show(cluster, "apply", "-k", "manifests/")
    cluster.wait_for_agent()

    say("Asking for a profile")
    show(cluster, "annotate", "pod", "web-0", "podprof.io/profile=10s")
    wait_for(lambda: cluster.annotations("default", "web-0").get("podprof.io/state")
             in ("done", "failed"), "the result", timeout=120, interval=0.2)
    print(kubectl(cluster, "get", "pod", "web-0", "-o", f"jsonpath={STATE}"))
    result = json.loads(kubectl(cluster, "get", "pod", "web-0", "-o", f"jsonpath={RESULT}"))
    print(json.dumps(result, indent=2))
    return result


def keep(source, target):
    """The demo runs as root, but its files are for whoever owns the folder."""
    shutil.copyfile(source, target)
    owner = target.parent.stat()
    os.chown(target, owner.st_uid, owner.st_gid)


def main(folder):
    with tempfile.TemporaryDirectory(prefix="podprof-lab-") as scratch:
        say("Starting Kubernetes, sealed in namespaces of its own")
        with Cluster(scratch) as cluster:
            show(cluster, "get", "nodes")
            result = profile_a_pod(cluster)
            if result["state"] != "done":
                sys.exit(f"demo-cluster: {result['message']}")
            say("The node is about to go, so here are copies. Open a flame graph in a browser:")
            for profile in result["profiles"]:
                name = profile["container"]
                keep(cluster.node.path(profile["path"]), folder / f"{name}.pb.gz")
                keep(cluster.node.path(profile["flamegraph"]), folder / f"{name}.svg")
                print(folder / f"{name}.svg")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).resolve())
    except (AssertionError, OSError) as error:
        sys.exit(f"demo-cluster: {error}\n"
                 "demo-cluster: it needs root, and a machine that can run containers; "
                 "`make demo` works without")
    except KeyboardInterrupt:
        sys.exit(130)
