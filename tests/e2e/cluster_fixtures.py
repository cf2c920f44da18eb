"""The shipped image and manifests in the lab's cluster, as an operator and a user see them."""
import json
import os
import secrets

import pytest

from lab.control_plane import pod_path
from recording import Profile
from support import ROOT, wait_for

MANIFESTS = ROOT / "manifests"


def write_overlay(folder, base=MANIFESTS, container=None, spec=None, **settings):
    """An operator's overlay. Settings are the agent's flags; the others are merged into its pod."""
    variables = [{"name": f"PODPROF_{name.upper()}", "value": value}
                 for name, value in settings.items()]
    agent = {"name": "agent", "env": variables, **(container or {})}
    patch = {"apiVersion": "apps/v1", "kind": "DaemonSet",
             "metadata": {"namespace": "podprof", "name": "podprof-agent"},
             "spec": {"template": {"spec": {"containers": [agent], **(spec or {})}}}}
    folder.mkdir(exist_ok=True)
    (folder / "kustomization.yaml").write_text(json.dumps({
        "resources": [os.path.relpath(base, folder)], "patches": [{"patch": json.dumps(patch)}]}))
    return folder


class Installation:
    """Remembers what is applied, so that tests which want the same share one agent."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.manifests = None

    def __call__(self, manifests=MANIFESTS):
        if manifests != self.manifests:
            self.manifests = None
            self.cluster.install(manifests)
            self.manifests = manifests
        return self.cluster.wait_for_agent()

    def remove_agent(self):
        self.manifests = None
        self.cluster.kubectl("-n", "podprof", "delete", "daemonset", "podprof-agent",
                             "--ignore-not-found")
        wait_for(lambda: not self.cluster.pods("podprof"), "the agent to go", interval=0.2)


@pytest.fixture(scope="session")
def install(cluster):
    """install() applies manifests/ and install(FOLDER) an overlay. Returns the agent's pod."""
    return Installation(cluster)


class Tenant:
    """Someone with kubectl and a namespace."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.namespace = cluster.create_namespace(f"team-{secrets.token_hex(4)}")

    def kubectl(self, *words, **options):
        return self.cluster.kubectl("--namespace", self.namespace, *words, **options).stdout

    def result(self, pod, *states):
        """The pod's podprof.io/result, once its state is one of these."""
        def current():
            annotations = self.cluster.annotations(self.namespace, pod)
            return ("podprof.io/profile" not in annotations
                    and annotations.get("podprof.io/state") in states
                    and json.loads(annotations["podprof.io/result"]))
        return wait_for(current, f"{pod} to be {states}", timeout=120, interval=0.2)

    def ask(self, pod, value):
        self.kubectl("annotate", "pod", pod, f"podprof.io/profile={value}")
        return self.result(pod, "done", "failed")

    def profiles(self, pod, options="duration=1s mode=wall"):
        """Asks, expects success, and returns each container's Profile."""
        return self.read(self.ask(pod, f"{options} format=raw"))

    def read(self, result):
        assert result["state"] == "done", result
        node = self.cluster.node
        return {each["container"]: Profile(
            node.path(each["file"]).read_text(),
            json.loads(node.path(each["path"].replace(".pb.gz", ".json")).read_text()))
            for each in result["profiles"]}

    def stored(self):
        """The namespace's profiles on the node."""
        folder = self.cluster.node.path("/var/lib/podprof/profiles") / self.namespace
        return sorted(folder.rglob("*.pb.gz"))

    def wait_for_event(self, pod, kind):
        """The agent's first Event of this type."""
        return wait_for(lambda: [event for event in self.cluster.events(self.namespace, pod)
                                 if event["reason"].startswith("Profile")
                                 and event["type"] == kind], f"a {kind} Event", interval=0.2)[0]

    def leave(self):
        self.kubectl("delete", "deployments", "--all")
        self.cluster.api("DELETE", pod_path(self.namespace, ""))


@pytest.fixture
def tenant(cluster):
    tenant = Tenant(cluster)
    yield tenant
    print(cluster.logs("podprof")[-6000:])
    tenant.leave()
