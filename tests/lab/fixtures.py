"""The lab's Kubernetes, as pytest fixtures. Tests that use them carry `pytest.mark.full`."""
import secrets

import pytest

from lab.cluster import Cluster
from lab.control_plane import ControlPlane


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    """Shared: use namespaces and node names of your own, and leave the API server running."""
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture
def plane_namespace(control_plane):
    """The name of a new namespace in `control_plane`."""
    return control_plane.create_namespace(f"test-{secrets.token_hex(4)}")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Shared. To have podprof in it, use `install` from cluster_fixtures."""
    with Cluster(tmp_path_factory.mktemp("cluster")) as lab:
        yield lab
