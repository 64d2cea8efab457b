"""A private etcd and kube-apiserver on loopback. There is no kubelet or scheduler, so no Pod ever runs.

Every method blocks; from an event loop that must keep running, call it in a thread. etcd takes only clients with the
plane's certificate, and the keys and the admin token are in a folder that only this user can read.
"""

import contextlib
import http.client
import json
import secrets
import shutil
import socket
import ssl
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from trimtab.controller.testing.aggregation import CLUSTER_ROLES, aggregated_rules
from trimtab.controller.testing.assets import tool_path
from trimtab.controller.testing.credentials import LOOPBACK, Identity, write_identity, write_key, write_kubeconfig
from trimtab.controller.testing.processes import Child, Janitor
from trimtab.kubeapi.errors import ConfigError

START_TIMEOUT = 120.0
_PORT_ATTEMPTS = 5
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata"}],
}


class _PortTaken(ConfigError):
    """Another process took a port between its choice and its use."""


class ControlPlane:
    """`with ControlPlane() as plane:` starts it. Leaving the block kills it and removes its folder.

    `garbage_collector` also starts kube-controller-manager, without which owned objects and deleted namespaces stay.
    `audit` writes each request, but for the server's own, to `audit_log` as a JSON line at level Metadata.
    """

    directory: Path
    kubeconfig: Path
    ca_file: Path
    audit_log: Path
    url: str

    def __init__(self, *, garbage_collector: bool = False, audit: bool = False, apiserver_args: Sequence[str] = ()):
        self.token = secrets.token_urlsafe(32)
        self._wants_garbage_collector = garbage_collector
        self._audit = audit
        self._apiserver_args = tuple(apiserver_args)
        self._children: dict[str, Child] = {}
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Self:
        try:
            self._write_files()
            _retry_on_port_race(self._start_etcd_on_new_ports)
            _retry_on_port_race(self._start_apiserver_on_new_port)
            self.write_kubeconfig(self.kubeconfig, token=self.token)
            self._aggregate_roles()
            if self._wants_garbage_collector:
                self.start_garbage_collector()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def write_kubeconfig(self, path: Path, *, token: str) -> Path:
        """Write a kubeconfig for this server with another token, such as a service account's."""
        return write_kubeconfig(path, url=self.url, ca_file=self.ca_file, token=token)

    def stop_apiserver(self) -> None:
        """Kill the API server with SIGKILL. Its data stays in etcd."""
        self._kill("kube-apiserver")

    def start_apiserver(self) -> None:
        """Start the API server again at the same address, unless it runs, and wait until it is ready."""
        if not self._is_running("kube-apiserver"):
            _retry_on_port_race(self._start_apiserver)

    def start_garbage_collector(self) -> None:
        """Start the garbage collector and the namespace controller, unless they run.

        The collector learns of a CRD that is installed later within 30 s.
        """
        if self._is_running("kube-controller-manager"):
            return
        args = [
            f"--kubeconfig={self.kubeconfig}",
            "--controllers=garbage-collector-controller,namespace-controller,clusterrole-aggregation-controller",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        ]
        # With no port to probe, its log is the only sign of readiness.
        self._start("kube-controller-manager", args, lambda child: "Proceeding to collect garbage" in child.output())

    def snapshot(self) -> Path:
        """Copy etcd's data, for `restore`. etcd restarts meanwhile; the API server stays up."""
        snapshot = Path(tempfile.mkdtemp(prefix="snapshot-", dir=self.directory))
        self._kill("etcd")
        shutil.copytree(self.directory / "etcd", snapshot, dirs_exist_ok=True)
        _retry_on_port_race(self._start_etcd)
        if self._is_running("kube-apiserver"):
            self._wait(self._children["kube-apiserver"], lambda _: self._apiserver_is_ready())
        return snapshot

    def restore(self, snapshot: Path) -> None:
        """Go back to a snapshot, resource versions included, and restart whatever has cached the later state."""
        if not (snapshot / "member").is_dir():
            raise ValueError(f"{snapshot} is not a snapshot: pass what snapshot() returned")
        was_collecting = self._is_running("kube-controller-manager")
        self._kill_all()
        shutil.rmtree(self.directory / "etcd")
        shutil.copytree(snapshot, self.directory / "etcd")
        _retry_on_port_race(self._start_etcd)
        self.start_apiserver()
        if was_collecting:
            self.start_garbage_collector()

    def _write_files(self) -> None:
        self.directory = folder = Path(tempfile.mkdtemp(prefix="trimtab-plane-"))
        self._cleanup.callback(Janitor(folder).dismiss)
        self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        self._cleanup.callback(self._kill_all)
        self._etcd_identity = write_identity(folder, "etcd")
        self._apiserver_identity = write_identity(folder, "apiserver")
        self.ca_file = self._apiserver_identity.ca_file
        self.kubeconfig = folder / "kubeconfig"
        self.audit_log = folder / "audit.log"
        write_key(folder / "service-accounts.key")
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (folder / "audit-policy.json").write_text(json.dumps(_AUDIT_POLICY))

    def _start_etcd_on_new_ports(self) -> None:
        self._etcd_port, self._etcd_peer_port = _free_port(), _free_port()
        shutil.rmtree(self.directory / "etcd", ignore_errors=True)
        self._start_etcd()

    def _start_etcd(self) -> None:
        identity = self._etcd_identity
        clients, peers = f"https://{LOOPBACK}:{self._etcd_port}", f"https://{LOOPBACK}:{self._etcd_peer_port}"
        args = [
            "--data-dir=etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            "--unsafe-no-fsync",
            # A lone member waits out one election before it serves.
            "--heartbeat-interval=20",
            "--election-timeout=200",
        ]
        for side in ("--", "--peer-"):
            args += [
                f"{side}client-cert-auth",
                f"{side}trusted-ca-file={identity.ca_file}",
                f"{side}cert-file={identity.certificate_file}",
                f"{side}key-file={identity.key_file}",
            ]
        self._start("etcd", args, lambda _: _answers(self._etcd_port, "/health", identity, {}))

    def _start_apiserver_on_new_port(self) -> None:
        self._port = _free_port()
        self.url = f"https://{LOOPBACK}:{self._port}"
        self._start_apiserver()

    def _start_apiserver(self) -> None:
        args = [
            f"--etcd-servers=https://{LOOPBACK}:{self._etcd_port}",
            f"--etcd-cafile={self._etcd_identity.ca_file}",
            f"--etcd-certfile={self._etcd_identity.certificate_file}",
            f"--etcd-keyfile={self._etcd_identity.key_file}",
            f"--tls-cert-file={self._apiserver_identity.certificate_file}",
            f"--tls-private-key-file={self._apiserver_identity.key_file}",
            f"--secure-port={self._port}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-key-file=service-accounts.key",
            "--service-account-signing-key-file=service-accounts.key",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.0.0.0/16",
            # Both rely on controllers that do not run here.
            "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
        ]
        if self._audit:
            args += [
                "--audit-policy-file=audit-policy.json",
                f"--audit-log-path={self.audit_log}",
                "--audit-log-maxsize=10000",
            ]
        self._start("kube-apiserver", [*args, *self._apiserver_args], lambda _: self._apiserver_is_ready())

    def _aggregate_roles(self) -> None:
        """`admin`, `edit` and `view` are empty until a controller fills them, which would hide missing permissions."""
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": "trimtab-control-plane"}
        with contextlib.closing(_connect(self._port, self._apiserver_identity)) as connection:
            connection.request("GET", CLUSTER_ROLES, headers=headers)
            for name, rules in aggregated_rules(json.load(connection.getresponse()).get("items", [])).items():
                patch_headers = headers | {"Content-Type": "application/merge-patch+json"}
                connection.request("PATCH", f"{CLUSTER_ROLES}/{name}", json.dumps({"rules": rules}), patch_headers)
                connection.getresponse().read()

    def _apiserver_is_ready(self) -> bool:
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": "trimtab-control-plane"}
        paths = ("/readyz", "/api/v1/namespaces/default")  # the namespace can come a moment after readiness
        return all(_answers(self._port, path, self._apiserver_identity, headers) for path in paths)

    def _start(self, name: str, args: Sequence[str], is_ready: Callable[[Child], bool]) -> None:
        self._kill(name)
        self._children[name] = child = Child(tool_path(name), args, self.directory)
        try:
            self._wait(child, is_ready)
        except BaseException:
            self._kill(name)
            raise

    def _wait(self, child: Child, is_ready: Callable[[Child], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT
        while child.is_running and time.monotonic() < deadline:
            if is_ready(child):
                return
            time.sleep(0.05)
        outcome = f"was not ready within {START_TIMEOUT:.0f} s" if child.is_running else "exited as it started"
        ending = " | ".join(line[-400:] for line in child.output().splitlines()[-5:] if line.strip())
        error = _PortTaken if "address already in use" in ending else ConfigError
        raise error(f"{child.name} {outcome}. Its log ends: {ending}")

    def _is_running(self, name: str) -> bool:
        return name in self._children and self._children[name].is_running

    def _kill(self, name: str) -> None:
        if child := self._children.pop(name, None):
            child.kill()

    def _kill_all(self) -> None:
        for name in reversed(list(self._children)):
            self._kill(name)


def _retry_on_port_race(start: Callable[[], None]) -> None:
    for _ in range(_PORT_ATTEMPTS - 1):
        with contextlib.suppress(_PortTaken):
            return start()
        time.sleep(0.2)
    return start()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _connect(port: int, identity: Identity) -> http.client.HTTPSConnection:
    tls = ssl.create_default_context(cafile=identity.ca_file)
    tls.load_cert_chain(identity.certificate_file, identity.key_file)
    return http.client.HTTPSConnection(LOOPBACK, port, context=tls, timeout=30)


def _answers(port: int, path: str, identity: Identity, headers: dict[str, str]) -> bool:
    with contextlib.closing(_connect(port, identity)) as connection:
        connection.timeout = 5
        try:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False
