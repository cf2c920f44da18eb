"""Fixtures that every end-to-end test may use, and the rule that CI skips nothing."""
import os
import subprocess

import pytest

from support import stop

pytest_plugins = [
    "lanes",
    "sanitizer.reports",
    "recording",
    "builds",
    "rubies",
    "native_programs",
    "agent_fixtures",
    "hook_fixtures",
    "installing",
    "runc_fixtures",
    "store_fixtures",
    "lab.fixtures",
    "cluster_fixtures",
    "kube_probe",
    "plugin_fixtures",
    "scripted_server",
    "viewers",
    "html_page",
]


@pytest.fixture
def spawn():
    """Starts processes as Popen does, and ends them when the test is over."""
    started = []

    def start(*argv, **options):
        started.append(subprocess.Popen([str(word) for word in argv], **options))
        return started[-1]

    yield start
    for process in reversed(started):
        stop(process)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI skips nothing: {report.longrepr}"
