"""`make test-arm64` runs these tests. It sets $CC, $EMULATOR and $PODPROF_BUILD for arm64."""
import pytest

from lab.machine import ArmMachine


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    with ArmMachine(tmp_path_factory.mktemp("machine")) as booted:
        yield booted
        assert "Call trace" not in booted.console()
