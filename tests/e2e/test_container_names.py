"""Containers of a real Docker and a real Podman, by the names that people gave them."""
import json
import re

import pytest

from lab.node import PATH
from recording import PODPROF, Profile
from support import BUILD, ROOT, TOOLS, run
from test_hook_runtimes import docker, image, podman  # noqa: F401 (fixtures)

IMAGE = f"localhost/podprof:{(ROOT / 'VERSION').read_text().strip()}"
APP = ("python3", "/app/shop.py", "app")
RECORD = ("record", "-i", "-d", "1s", "-f", "raw", "-o", "-")
# The node's /run is its own, and so are the engines' sockets in it.
SETTINGS = (f"PATH={TOOLS}/docker/usr/bin:{PATH}", "DOCKER_HOST=unix:///run/lab/docker.sock",
            "DOCKER_CONFIG=/run/lab/docker", "STORAGE_DRIVER=vfs")


def record(engine, name, *more, check=True):
    return engine.node.run("env", *SETTINGS, PODPROF, *RECORD, "--container", name, *more,
                           check=check)


def summary(engine, name):
    done = record(engine, name, "-d", "50ms", "-o", "/dev/null", "--summary", "-")
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def py_app(docker):  # noqa: F811
    """As people run one: nothing added, and not as root."""
    docker.id = docker.run(["--detach", "--name=py-app", "--user=1000"], *APP)
    return docker


@pytest.mark.full
def test_dockers_container_is_profiled_by_name(py_app):
    assert "spin" in Profile(record(py_app, "py-app").stdout).functions
    for name in ("py-app", "/py-app"):
        found = summary(py_app, name)
        assert (found["container"], found["container_id"]) == ("py-app", py_app.id)


@pytest.mark.full
def test_a_name_comes_before_the_start_of_an_id(py_app):
    prefix = py_app.id[:4]
    assert summary(py_app, prefix)["container_id"] == py_app.id
    namesake = py_app.run(["--detach", f"--name={prefix}"], *APP)
    assert summary(py_app, prefix)["container_id"] == namesake

    py_app("kill", namesake)
    py_app("wait", namesake)
    done = record(py_app, prefix, check=False)
    assert done.returncode == 1
    assert "not running (exited); start it with `docker start" in done.stderr


@pytest.mark.full
def test_the_image_watches_another_users_container_with_sys_ptrace_alone(py_app):
    py_app("load", "--input", BUILD / "podprof-image.tar")
    # -t alone gives the container the terminal that -it would; the test has none to type on.
    screen = py_app("run", "-t", "--pid=container:py-app", "--cap-add", "SYS_PTRACE",
                    "--network=none", "--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024",
                    IMAGE, "top", "-s", "-p", "1", "--duration", "2s")
    assert "%Own" in screen and re.search(r"app_work.*shop\.py", screen)


@pytest.mark.full
def test_podmans_container_is_profiled_by_name(podman):  # noqa: F811
    id = podman.run(["--detach", "--name=py_app.1"], *APP)
    assert summary(podman, "py_app.1")["container_id"] == id

    unknown = record(podman, "py_app.2", check=False).stderr
    assert "podprof ps" in unknown and "docker could not look the name up" in unknown


@pytest.mark.parametrize("client, said", [
    ("echo 'permission denied on the socket' >&2; exit 1", "permission denied on the socket"),
    (f"echo {'e' * 64} /web running", "none of its processes is in sight"),
    ("printf '\\033[2J' >&2", "docker could not look the name up"),
])
def test_a_clients_trouble_is_passed_on(tmp_path, client, said):
    (tmp_path / "docker").write_text(f"#!/bin/sh\n{client}\n")
    (tmp_path / "docker").chmod(0o755)
    done = run(PODPROF, *RECORD, "--container", "web", env={"PATH": str(tmp_path)}, check=False)

    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and said in line and "\x1b" not in line
