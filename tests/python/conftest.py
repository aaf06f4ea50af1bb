"""These tests import the installed wheel, which `./dev test` makes from the ordinary build."""

import pytest
from pairs import make_pair


@pytest.fixture(scope="session")
def pair():
    return make_pair(3)


@pytest.fixture(scope="session")
def flat_pair():
    return make_pair(2)


@pytest.fixture(scope="session")
def client():
    """Real worker processes on loopback. They take seconds to start, so the tests share them."""
    import distributed

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def _work_in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
