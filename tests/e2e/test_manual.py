"""The manual against the product and its tests."""
import json
import re

import pytest

from recording import PODPROF
from support import ROOT, run

COMMANDS = (ROOT / "docs/commands.md").read_text()


def test_each_security_claim_names_tests_that_exist():
    page = (ROOT / "docs/security.md").read_text()
    claims = "".join(re.findall(r"^\| claim \| test \|\n.*\n((?:\|.*\n)+)", page, re.M))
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
