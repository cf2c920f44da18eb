"""What the Helm chart renders, beside what kustomize makes of manifests/."""
import difflib
import json

import pytest
import yaml

from cluster_fixtures import CHART, MANIFESTS
from lab.cluster import HELM
from lab.control_plane import BIN
from support import ROOT, run

pytestmark = pytest.mark.full

HELMS_LABELS = [f"app.kubernetes.io/{key}" for key in ("instance", "version", "managed-by")]


def on_one_line(fields):
    """kustomize adds line breaks to a policy's expressions."""
    if "expression" in fields:
        fields["expression"] = " ".join(fields["expression"].split())
    return fields


def by_name(text):
    objects = json.loads(json.dumps(list(yaml.safe_load_all(text))), object_hook=on_one_line)
    return {(each["kind"], each["metadata"]["name"]): each for each in objects if each}


def template(values, *flags, **options):
    return run(HELM, "template", "podprof", CHART, "--namespace=podprof", "--values=-", *flags,
               input=json.dumps(values), env={}, **options)


def render(*flags, **values):
    """The chart's objects, without the labels that say who installed them."""
    objects = by_name(template(values, *flags).stdout)
    for each in objects.values():
        for label in HELMS_LABELS:
            del each["metadata"]["labels"][label]
    return objects


def kustomize(folder):
    """Helm leaves the namespace to its user."""
    objects = by_name(run(BIN / "kubectl", "kustomize", MANIFESTS / folder).stdout)
    objects.pop(("Namespace", "podprof"), None)
    return objects


def pod_of(objects, name="podprof-agent"):
    return objects["DaemonSet", name]["spec"]["template"]


def assert_same(charts, plain):
    lines = (yaml.dump(each).splitlines() for each in (charts, plain))
    difference = "\n".join(difflib.unified_diff(*lines, "deploy/chart", "manifests", lineterm=""))
    if difference:
        pytest.fail(f"change both:\n{difference}")


FEWEST = {"capabilities": {"bpf": False, "checkpointRestore": False}}
UPLOAD = {"store": {"url": "s3://profiles/prod", "endpoint": "https://s3.example.com",
                    "existingSecret": "podprof-store"}}


@pytest.mark.parametrize("folder, version, values", [
    (".", "1.30.0-eks.1", {}),
    ("minimal", "1.34.0", FEWEST),
    ("before-1.30", "1.29.9", FEWEST),
    ("examples/upload", "1.34.0", UPLOAD),
])
def test_the_chart_and_the_manifests_are_in_step(folder, version, values):
    charts, plain = render(f"--kube-version={version}", **values), kustomize(folder)
    for objects in (charts, plain):
        spec = pod_of(objects)["spec"]
        for items in (spec["volumes"], *map(spec["containers"][0].get, ("env", "volumeMounts"))):
            items.sort(key=lambda item: item["name"])
    assert_same(charts, plain)


def test_the_charts_hook_installer_is_that_of_the_manifests():
    def settings(config_map):
        return {line.strip() for line in config_map["data"]["hook.conf"].splitlines()
                if line and not line.startswith("#")}

    charts, plain = render(hook={"enabled": True}), kustomize("hook")
    # Each has its own way to replace the pod when its settings change.
    hashed, = (name for kind, name in plain if kind == "ConfigMap")
    del pod_of(charts, "podprof-hook")["metadata"]["annotations"]
    pod_of(charts, "podprof-hook")["spec"]["volumes"][0]["configMap"]["name"] = hashed

    assert_same(charts["DaemonSet", "podprof-hook"], plain["DaemonSet", "podprof-hook"])
    assert settings(charts["ConfigMap", "podprof-hook"]) == settings(plain["ConfigMap", hashed])


def test_the_chart_has_this_version_and_passes_helms_lint():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == (ROOT / "VERSION").read_text().strip()
    run(HELM, "lint", "--strict", CHART, env={})
