import http.client
import json
import os
import socket
import ssl
import stat
import subprocess
import sys
import time

import pytest

from trimtab.controller.testing import control_plane as module
from trimtab.controller.testing.control_plane import ControlPlane
from trimtab.kubeapi import ConfigError

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"

ABANDONS_ITS_PLANE = """
import sys
from trimtab.controller.testing.control_plane import ControlPlane

with ControlPlane() as plane:
    print(plane.directory, flush=True)
    sys.stdin.read()
"""


def send(plane, method, path, body=None, token=None):
    tls = ssl.create_default_context(cafile=plane.ca_file)
    connection = http.client.HTTPSConnection(plane.url.removeprefix("https://"), context=tls, timeout=60)
    try:
        headers = {"Authorization": f"Bearer {token or plane.token}", "Content-Type": "application/json"}
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


def create(plane, name, **metadata):
    status, created = send(plane, "POST", CONFIG_MAPS, {"metadata": {"name": name, **metadata}})
    assert status == 201
    return created["metadata"]


def exists(plane, name):
    return {200: True, 404: False}[send(plane, "GET", f"{CONFIG_MAPS}/{name}")[0]]


def processes_using(folder):
    listing = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True).stdout
    return [line for line in listing.splitlines() if str(folder) in line]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_parent_leaves_nothing(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", ABANDONS_ITS_PLANE], env=environment, text=True, **pipes) as parent:
        try:
            assert parent.stdout.readline().startswith(str(tmp_path))
            programs = {os.path.basename(line.split()[0]) for line in processes_using(tmp_path)}
            assert {"etcd", "kube-apiserver"} <= programs
        finally:
            parent.kill()
    wait_until(lambda: not processes_using(tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_a_failed_start_is_explained_and_leaves_nothing():
    plane = ControlPlane(apiserver_args=["--no-such-flag"])
    with pytest.raises(ConfigError, match=r"kube-apiserver exited as it started.*unknown flag: --no-such-flag"), plane:
        pass
    assert (plane.directory.exists(), processes_using(plane.directory)) == (False, [])


@pytest.fixture(scope="module")
def plane():
    """A plane of its own, since these tests disturb it. The first port that it picks is taken."""
    with socket.socket() as taken, pytest.MonkeyPatch.context() as patch:
        taken.bind(("127.0.0.1", 0))
        ports, free_port = [taken.getsockname()[1]], module._free_port
        patch.setattr(module, "_free_port", lambda: ports.pop() if ports else free_port())
        plane = ControlPlane(audit=True).__enter__()
    yield plane
    plane.__exit__()
    assert (plane.directory.exists(), processes_using(plane.directory)) == (False, [])


def test_it_is_private(plane):
    assert plane.url.startswith("https://127.0.0.1:")
    assert send(plane, "GET", CONFIG_MAPS, token="wrong")[0] == 401
    assert [stat.S_IMODE(path.stat().st_mode) for path in (plane.directory, plane.kubeconfig)] == [0o700, 0o600]


def test_requests_are_audited(plane):
    create(plane, "audited")
    wait_until(lambda: '"name":"audited"' in plane.audit_log.read_text())


def test_a_restart_keeps_address_and_data(plane):
    url = plane.url
    create(plane, "kept")
    plane.stop_apiserver()
    with pytest.raises(ConnectionRefusedError):
        exists(plane, "kept")
    plane.start_apiserver()
    assert (plane.url, exists(plane, "kept")) == (url, True)


def test_a_restore_takes_data_and_versions_back(plane, tmp_path):
    create(plane, "before")
    snapshot = plane.snapshot()
    latest = [create(plane, f"after-{n}") for n in range(50)][-1]
    with pytest.raises(ValueError, match="is not a snapshot"):
        plane.restore(tmp_path)
    plane.restore(snapshot)
    assert (exists(plane, "before"), exists(plane, "after-0")) == (True, False)
    assert int(create(plane, "restored")["resourceVersion"]) < int(latest["resourceVersion"])


def test_the_garbage_collector_removes_orphans(plane):
    owner = create(plane, "owner")
    create(
        plane,
        "child",
        ownerReferences=[{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["uid"]}],
    )
    send(plane, "DELETE", f"{CONFIG_MAPS}/owner")
    assert exists(plane, "child")
    plane.start_garbage_collector()
    wait_until(lambda: not exists(plane, "child"))
