"""Each how-to page, followed as it is written, leads to the fault that its example has."""
import gzip
import os
import time

import pytest

from lab import pods
from manual import Walk
from plugin import User
from support import BUILD, ROOT, wait_for

DAY_SECONDS = 24 * 3600
TIME_NANOS_TAG = b"\x48"  # field 9 of a pprof profile, a varint


def test_why_a_container_is_busy(runc, tmp_path):
    runc.run("python3", "/app/bookshop.py", id="bookshop", uid=1000,
             files={"/app/bookshop.py": (ROOT / "tests/demo/bookshop.py").read_text()})
    walk = Walk("how-to-busy.md", cwd=tmp_path, env={"PATH": f"{BUILD}:{os.defpath}"})

    walk.step(r"^bookshop .* python3 +CPython")
    walk.step(r"Function \(filename\)$")
    walk.step(r"of CPU; the kernel counted")
    walk.step(r'% +if book\["isbn"\] == isbn:')
    walk.step(r"wrote bookshop.html")
    assert not walk.steps and "price_basket" in (tmp_path / "bookshop.html").read_text()


@pytest.fixture
def ann(cluster, install, tenant, tmp_path):
    install.helm()
    return User(cluster, tmp_path, tenant.namespace, "ann",
                ["podprof-user", "podprof-template-editor"])


def wait_for_one_pod(tenant, name):
    tenant.kubectl("rollout", "status", f"deployment/{name}")
    wait_for(lambda: len(tenant.cluster.pods(tenant.namespace)) == 1, "the old pod to go",
             interval=0.2)


def deploy(tenant, name, *arguments):
    container = pods.container("app", "python3", f"/app/{name}.py", *arguments)
    tenant.cluster.apply(pods.deployment(pods.pod(tenant.namespace, name, [container]), 1))
    wait_for_one_pod(tenant, name)


@pytest.mark.full
def test_why_an_idle_pod_is_slow(cluster, tenant, ann):
    deploy(tenant, "checkout")
    wait_for(lambda: "serving" in cluster.logs(tenant.namespace), "its threads")
    walk = Walk("how-to-waiting.md", cwd=ann.folder, env=ann.environment)

    with cluster.network():
        walk.step(r"hottest line\n.* convert +/app/checkout.py:19$", r"% +blocked$")
        walk.step(r"blocked\n +convert \(/app/checkout.py:19\)", r"^Thread .*worker-")
    assert not walk.steps


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def make_a_day_older(profile):
    """Its folder has the date. In the file, the last value of a field is the one that counts."""
    then = time.time() - DAY_SECONDS - 60
    profile.write_bytes(gzip.compress(gzip.decompress(profile.read_bytes())
                                      + TIME_NANOS_TAG + varint(int(then * 1e9))))
    day, clock = time.strftime("%F %H%M%SZ", time.gmtime(then)).split()
    folder = profile.parents[3].joinpath(day, *profile.parts[-3:-1])
    folder.mkdir(parents=True, exist_ok=True)
    stem = profile.name.removesuffix(".pb.gz")
    for file in list(profile.parent.glob(f"{stem}.*")):
        file.rename(folder / (clock + file.name[len(clock):]))


@pytest.mark.full
def test_what_got_slower(cluster, tenant, ann):
    deploy(tenant, "search", "1")
    ann("record", "deploy/search", "-d", "3s", "-r", "499")
    make_a_day_older(*tenant.stored())
    walk = Walk("how-to-slower.md", cwd=ann.folder, env=ann.environment)

    tenant.kubectl("rollout", "pause", "deployment/search")  # one restart serves both changes
    with cluster.network():
        walk.step(r"search")
    tenant.kubectl("patch", "deployment/search", "--type=json", "--patch", """[
        {"op": "replace", "path": "/spec/template/spec/containers/0/command/2", "value": "2"},
        {"op": "remove", "path": "/spec/paused"}]""")
    wait_for_one_pod(tenant, "search")
    [pod] = cluster.pods(tenant.namespace)
    assert pod["metadata"]["annotations"]["podprof.io/schedule"] == "*/15 * * * *"

    with cluster.network():
        walk.step(r"wrote before.pb.gz")
        walk.step(r"wrote now.pb.gz")
        walk.step(r"times as much per second", r"^Slower\n.*\n.* drop_duplicates ")
        walk.step()
    assert not walk.steps and "drop_duplicates" in (ann.folder / "change.html").read_text()
