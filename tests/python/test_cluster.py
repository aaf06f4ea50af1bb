"""The cluster that a call starts for itself."""

import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import distributed
import psutil
import pytest
from distributed.system import MEMORY_LIMIT

from voxwarp import _cluster


@pytest.fixture(scope="module")
def own():
    with _cluster.open_cluster(1) as cluster:
        yield cluster.client


def test_a_lone_worker_gets_all_the_memory(own):
    (worker,) = own.scheduler_info()["workers"].values()
    assert worker["memory_limit"] == MEMORY_LIMIT


def test_it_takes_no_client_without_its_key(own):
    (nanny,) = own.cluster.workers.values()
    addresses = [own.scheduler.address, nanny.address, nanny.worker_address]
    assert all(address.startswith("tls://127.0.0.1:") for address in addresses)
    # This client trusts the scheduler, but has a key of its own.
    stranger = distributed.Security.temporary()
    stranger.tls_ca_file = own.security.tls_ca_file
    with pytest.raises(OSError):  # noqa: PT011
        distributed.Client(own.scheduler.address, security=stranger, timeout=1, set_as_default=False)


def test_it_serves_no_page_and_listens_on_loopback_only(own):
    (nanny,) = own.cluster.workers.values()
    for process in (psutil.Process(), psutil.Process(nanny.pid)):
        listening = {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
    ports = [
        own.cluster.scheduler.http_server.port,
        *own.run(lambda dask_worker: dask_worker.http_server.port).values(),
    ]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for port in ports:
        for page in ("health", "info/main/workers.html", "json/identity.json"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                direct.open(f"http://127.0.0.1:{port}/{page}")


def test_a_script_needs_no_main_guard_even_when_a_worker_is_replaced():
    Path("script.py").write_text(
        "from voxwarp._cluster import open_cluster\n"
        "print('started', flush=True)\n"
        "with open_cluster(1) as cluster:\n"
        "    cluster.client.restart()\n"
        "    print(*cluster.run('', max, 2, [1], 1), __spec__)\n"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], text=True, timeout=300)
    assert printed == "started\n(1, 2) None\n"
