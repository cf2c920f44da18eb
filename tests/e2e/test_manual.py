"""The manual against the product and its tests."""
import json
import os
import re
import shlex
import shutil

import pytest

from hook_fixtures import in_pod
from manual import PAGES, examples, page, type_in
from recording import PODPROF
from support import BUILD, ROOT, run

COMMANDS = page("commands.md")
SERVER = "def handle_request():\n    sum(range(9999))\n\nwhile True:\n    handle_request()\n"
# These show an error, or need a bucket, an agent's folder or another day.
NOT_RUN = re.compile(r"heap\.pb|cut\.pb|s3://|/var/lib/podprof|yesterday")


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.M | re.S)


def anchors(path):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(path), re.M)}


def test_each_link_leads_somewhere():
    links = [(path, *link) for path in PAGES
             for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(path))]

    def is_sound(path, name, anchor):
        target = path.parent / name if name else path
        return target.exists() and (not anchor or anchor in anchors(target))

    assert len(links) > 100
    assert [(path.name, *link) for path, *link in links if not is_sound(path, *link)] == []


def test_the_readme_leads_to_each_page():
    readme, *others = PAGES
    assert [path.name for path in others if f"(docs/{path.name})" not in readme.read_text()] == []


def test_each_message_to_troubleshoot_is_in_a_program():
    tables = re.findall(r"^\| Message \|.*\n.*\n((?:\|.*\n)+)", page("troubleshooting.md"), re.M)
    quotes = [quote for row in "".join(tables).splitlines()
              for quote in re.findall("`(.*?)`", row.split("|")[1])]
    programs = b"".join((BUILD / name).read_bytes() for name in (
        "podprof", "podprof-agent", "podprof-job", "kubectl-podprof"))

    assert len(quotes) > 30
    assert [part for quote in quotes for part in quote.split("...")
            if part.encode() not in programs] == []


def test_the_examples_of_the_command_line_run(runc, hook, tmp_path):
    """As written, but for the PID and the duration."""
    web = runc.run("python3", "/app/server.py", files={"/app/server.py": SERVER}, uid=1000,
                   annotations=in_pod("shop"), hooks=hook.in_spec())
    shell = {"cwd": tmp_path, "env": {"PATH": f"{BUILD}:{os.defpath}", "TERM": "dumb",
                                      "PODPROF_STATE_DIR": str(hook.state)}}
    (tmp_path / "app.py").write_text("import time\ntime.sleep(0.3)\n")
    (tmp_path / "test_app.py").write_text("def test_nothing():\n    pass\n")
    (tmp_path / "py-spy.txt").write_text("main (app.py:2);work (app.py:12) 90\n")
    type_in("podprof record --container web -m wall -d 1s -o before.pb.gz", **shell)
    for name in ("after.pb.gz", "web.pb.gz"):
        shutil.copy(tmp_path / "before.pb.gz", tmp_path / name)

    texts = [PAGES[0].read_text(), *map(page, (
        "report.md", "formats.md", "commands.md", "troubleshooting.md"))]
    commands = [command for text in texts for command in examples(text, "podprof")
                if not NOT_RUN.search(command)]
    assert len(commands) > 15
    for command in commands:
        command = re.sub(r"-p \d+", f"-p {web.pid}", re.sub(r" -d \w+", "", command))
        if " -- " not in command:
            command = re.sub("podprof (record|top)", r"\g<0> -d 200ms", command)
        type_in(command, **shell)


def test_the_plugin_takes_the_words_of_each_example(tmp_path):
    """With no kubectl, that is as far as it gets. The how-to pages run on a cluster."""
    commands = [command for path in PAGES
                for command in examples(path.read_text(), "kubectl podprof")]
    assert len(commands) > 15
    for command in commands:
        done = run(BUILD / "kubectl-podprof", *shlex.split(command)[2:], check=False,
                   cwd=tmp_path, env={"PATH": str(tmp_path)})
        assert "put kubectl on PATH" in done.stderr, command


def test_each_security_claim_names_tests_that_exist():
    claims = "".join(re.findall(r"^\| claim \| test \|\n.*\n((?:\|.*\n)+)", page("security.md"),
                                re.M))
    sources = "".join(path.read_text() for path in ROOT.glob("tests/*/test_*"))
    defined = set(re.findall(r"^def (test_\w+)\(", sources, re.M)
                  + re.findall(r"^static void (\w+)\(void \*\*state\)", sources, re.M))

    assert claims
    for claim in claims.splitlines():
        named = set(re.findall(r"`(\w+)`", claim.split("|")[-2]))
        assert named and named <= defined, claim


@pytest.mark.parametrize("command", ["record", "top", "dump", "ps"])
def test_each_flag_is_described(command):
    flags = re.findall(r"--[a-z][a-z-]+", run(PODPROF, command, "--help").stdout)
    assert flags
    assert [flag for flag in flags if re.sub("upload-.*", "upload-", flag) not in COMMANDS] == []


def test_each_field_of_a_summary_is_described(runc, tmp_path):
    container = runc.run("python3", "/workloads/split.py")
    done = run(PODPROF, "record", "--container", container.id, "-d", "100ms", "--summary", "-",
               cwd=tmp_path)
    fields = []
    json.loads(done.stdout, object_hook=fields.extend)

    assert "throttled_periods" in fields
    assert [field for field in fields if not re.search(rf"[`.]{field}[`.]", COMMANDS)] == []
