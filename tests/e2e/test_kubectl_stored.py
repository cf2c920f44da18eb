"""`kubectl podprof list` and `get`: from the nodes, and straight from the bucket."""
import collections
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from lab.minio import Minio
from lab.service import free_port
from plugin import finish, stacks
from support import wait_for

pytestmark = pytest.mark.full

TO_STDOUT = ("-f", "raw", "-o", "-")


def ask(site, pod, name, options):
    """By annotation, with no plugin. Returns the stacks in the agent's own file."""
    site.plane.annotate(site.namespace, pod, {f"podprof.io/profile.{name}": f"{options} raw"})
    result = wait_for(lambda: site.annotations(pod).get(f"podprof.io/result.{name}"), "a result")
    return stacks(Path(json.loads(result)["profiles"][0]["file"]).read_text())


def ids(user, *words):
    return [row["id"] for row in json.loads(user("list", "--json", *words).stdout)]


@pytest.fixture(scope="module")
def past(make_site):
    """Node b's only pod is deleted, and it also has a profile from the first day of 2020."""
    site = make_site()
    site.saved = {}
    for node, sleeper in (("a", "alpha"), ("b", "beta")):
        site.agent(node)
        site.pod(f"web-{node}", node, sleeper)
        site.saved[node] = ask(site, f"web-{node}", node, "200ms wall")
    ask(site, "web-a", "cpu", "200ms cpu")
    site.plane.delete_pod(site.namespace, "web-b")
    [profile] = site.agents["b"].output.rglob("*.pb.gz")
    old = site.agents["b"].output / site.namespace / "batch/2020-01-01/batch-0/app"
    old.mkdir(parents=True)
    shutil.copy(profile, old / "101500Z-old.pb.gz")
    (old / "101600Z-damaged.pb.gz").write_bytes(profile.read_bytes()[:40])
    return site


def test_list_shows_each_profile_with_its_time_and_node(past):
    head, first, *rest = map(str.split, past.ann("list").stdout.splitlines())
    assert head[:3] == ["TIME", "WORKLOAD", "POD"] and len(rest) == 4
    assert first[:5] == ["2020-01-01T10:15:00Z", "batch", "batch-0", "app", "old"]
    assert first[-1] == past.node("b")


@pytest.mark.parametrize("words, expected", [
    (("deploy/web",), {"a", "b", "cpu"}),
    (("-l", "app=web"), {"a", "b", "cpu"}),
    (("pod/web-b",), {"b"}),
    (("batch", "--last"), {"damaged"}),
    (("--since", "1d", "-c", "app"), {"a", "b", "cpu"}),
    (("--since", "2020-01-01", "--until", "2020-01-01T11:15:30+01:00"), {"old"}),
])
def test_list_narrows_by_workload_and_time(past, words, expected):
    assert set(ids(past.ann, *words)) == expected


def test_get_merges_one_mode_with_the_deleted_pods_too(past):
    assert stacks(past.ann("get", "deploy/web", "-m", "wall", *TO_STDOUT).stdout) == (
        pytest.approx(past.saved["a"] + past.saved["b"], abs=1))
    assert "cannot be added to the newest" in past.ann("get", "deploy/web", *TO_STDOUT).stderr
    assert "no stored profile" in past.ann.refused("get", "deploy/other")
    assert "is UTC" in past.ann.refused("get", "deploy/web", "--until", "2001-01-01")


def test_a_merged_profile_is_written_in_every_format(past):
    refusal = past.ann.refused("get", "web", "-f", "none", status=2)
    names = re.split(", | and ", re.search("the formats are ([^;]*)", refusal)[1])
    assert {"html", "speedscope"} <= set(names)
    for name in names:
        past.ann("get", "deploy/web", "-m", "wall", "-f", name, "-o", name)
        written = (past.ann.folder / name).read_bytes()
        written = gzip.decompress(written) if name == "pprof" else written
        assert b"alpha" in written and b"beta" in written, name


@pytest.mark.parametrize("words", [(), ("--last",)])
def test_a_damaged_profile_is_named_and_left_out(past, words):
    done = past.ann("get", "job/batch", *words, *TO_STDOUT)
    assert stacks(done.stdout) == past.saved["b"] and "101600Z-damaged.pb.gz" in done.stderr


def test_every_node_is_visited_though_one_fails_and_tokens_lapse(site, spawn):
    agent = site.agent("a")
    site.pod("web-a", "a")
    ask(site, "web-a", "a", "200ms wall")
    # More nodes than one batch of tunnels holds. The one agent stands for each.
    for twin in range(13):
        site.agent_pod(f"twin{twin}", download_port=agent.flags["download_port"])
    site.agent_pod("deaf", download_port=free_port())
    site.plane.annotate(site.namespace, "web-a", {"podprof.io/token.k5e0be100-0": "left in 2020"})

    site.ann.before("patch", "touch has-tokens; until [ -e restarted ]; do sleep 0.05; done")
    process = site.ann.start(spawn, "podprof", "list", "--json")
    wait_for((site.ann.folder / "has-tokens").exists, "the first tokens")
    agent.stop()
    agent.start()
    (site.ann.folder / "restarted").touch()

    listed, said = finish(process)
    assert len({row["where"] for row in json.loads(listed)}) == 14
    assert f"left out node {site.node('deaf')}" in said
    assert agent.lines("download refused")
    assert list(site.annotations("web-a")) == ["podprof.io/result.a"]


def test_a_namespace_with_no_pod_cannot_prove_itself(site):
    site.agent("a")
    assert "start any pod there" in site.ann.refused("list")


def test_the_bucket_is_read_with_the_users_own_keys(site, tmp_path):
    with Minio(tmp_path / "minio") as minio:
        bucket = minio.make_bucket()
        keys = {"AWS_ACCESS_KEY_ID": minio.access_key, "AWS_SECRET_ACCESS_KEY": minio.secret_key}
        store = {"upload": f"s3://{bucket}/prod/", "upload_endpoint": minio.url}
        site.agent("a", keys, **store)
        site.agent("b", keys, download_port=0, **store)
        site.pod("web-a", "a")
        site.pod("web-b", "b", "beta")
        saved = ask(site, "web-a", "a", "200ms wall") + ask(site, "web-b", "b", "200ms wall")
        wait_for(lambda: sum(key.endswith(".pb.gz") for key in minio.keys(bucket)) == 2, "uploads")

        keyless = site.ann("list")
        assert "reading the nodes" in keyless.stderr and site.node("a") in keyless.stdout

        site.ann.environment.update(keys)
        assert stacks(site.ann("get", "deploy/web", *TO_STDOUT).stdout) == pytest.approx(
            saved, abs=1)
        assert "beta" in site.ann("dump", "web-b", "--from", store["upload"],
                                  "--upload-endpoint", minio.url).stdout

        # No agent, pod or right in the cluster is needed.
        site.close()
        site.ann.environment["KUBECONFIG"] = "/dev/null"
        direct = ("-n", site.namespace, "--from", store["upload"], "--upload-endpoint", minio.url)
        rows = json.loads(site.ann("list", "--json", *direct).stdout)
        assert collections.Counter(row["pod"] for row in rows) == {"web-a": 1, "web-b": 2}
        assert {f"prod/{row['key']}" for row in rows} <= set(minio.keys(bucket))
        assert "beta" in site.ann("get", "web", "-f", "dump", *direct).stdout
