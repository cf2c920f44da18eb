"""Pods for the lab's cluster. They meet Pod Security's `restricted` level."""
import json
from pathlib import Path

from support import ROOT, TOOLS, run

# Debian's Python 3.11, gunicorn, busybox and app/. In a cluster, its own command only sleeps.
APP_IMAGE = "localhost/lab-app:1"


def pack_app_image(archive, **config):
    """`config` adds to the image's own, as the OCI specification names it."""
    run(ROOT / "deploy/image/pack", archive, APP_IMAGE,
        json.dumps({"Env": ["PATH=/usr/bin:/bin"], **config}),
        TOOLS / "app-root", Path(__file__).with_name("app"))
    return archive


def pack_image(archive, name, *layers):
    """The application's root file system, with these folders on top."""
    run(ROOT / "deploy/image/pack", archive, name, json.dumps({"Env": ["PATH=/usr/bin:/bin"]}),
        TOOLS / "app-root", *layers)
    return archive


def container(name, *command):
    return {
        "name": name, "image": APP_IMAGE, "imagePullPolicy": "Never", "command": command,
        "securityContext": {
            "runAsNonRoot": True, "runAsUser": 1000, "runAsGroup": 1000,
            "readOnlyRootFilesystem": True, "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}}


def python(name, role):
    """A container that spends a tenth of a core in the function ROLE_work."""
    return container(name, "python3", "/app/shop.py", role)


def pod(namespace, name, containers=None, annotations=None, **spec):
    return {"apiVersion": "v1", "kind": "Pod",
            "metadata": {"namespace": namespace, "name": name, "annotations": annotations or {}},
            "spec": {"containers": containers or [python("app", "app")],
                     "terminationGracePeriodSeconds": 1, **spec}}


def shop(namespace, name, **options):
    """gunicorn with three workers in `web`, kept busy by `sidecar`."""
    web = container("web", "python3", "-m", "gunicorn", "--workers=3", "--worker-tmp-dir=/dev/shm",
                    "--bind=0.0.0.0:8000", "shop:application")
    web["readinessProbe"] = {"httpGet": {"port": 8000}, "periodSeconds": 1, "timeoutSeconds": 30}
    return pod(namespace, name, [web, python("sidecar", "customers")], **options)


def deployment(template, replicas):
    """Runs copies of a pod, under its name."""
    metadata = template["metadata"]
    labels = {"app": metadata["name"]}
    return {"apiVersion": "apps/v1", "kind": "Deployment",
            "metadata": {"namespace": metadata["namespace"], "name": metadata["name"]},
            "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": {
                "metadata": {"labels": labels, "annotations": metadata["annotations"]},
                "spec": template["spec"]}}}
