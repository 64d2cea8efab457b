"""Runs a kubeconfig's exec credential plug-in, never interactively. Its standard error is ours, as under kubectl."""

import math
import os
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import anyio
import msgspec

from trimtab.kubeapi.auth.kubeconfig import Cluster, ExecPlugin
from trimtab.kubeapi.errors import ConfigError

_TIMEOUT = 60
_SETTINGS = "client.authentication.k8s.io/exec"


class Issued(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None

    def __repr__(self) -> str:
        return "<issued credentials>"

    def certificate_and_key(self) -> tuple[bytes | None, bytes | None]:
        return (self.client_certificate_data or "").encode() or None, (self.client_key_data or "").encode() or None

    def deadlines(self) -> tuple[float, float]:
        """When to ask again, early enough for a slow plug-in, and when they expire. Undated ones last until refused."""
        if self.expiration_timestamp is None:
            return math.inf, math.inf
        lifetime = self.expiration_timestamp.timestamp() - time.time()
        expires_at = time.monotonic() + lifetime
        return expires_at - min(_TIMEOUT, lifetime / 5), expires_at


class _Output(msgspec.Struct, rename="camel"):
    status: Issued
    api_version: str | None = None


async def run_exec_plugin(plugin: ExecPlugin, folder: Path, cluster: Cluster, ca: bytes | None) -> Issued:
    program = plugin.command
    if plugin.interactive_mode not in (None, "", "Never", "IfAvailable"):
        raise ConfigError(
            f"its credential plug-in {program} gets no terminal here. Set interactiveMode to IfAvailable or Never"
        )
    command = [str(folder / program) if os.sep in program else program, *map(str, plugin.args or [])]
    environment = os.environ | {variable.name: str(variable.value) for variable in plugin.env or []}
    environment["KUBERNETES_EXEC_INFO"] = _request(plugin, cluster, ca)
    cure = "Log in again"
    try:
        with anyio.fail_after(_TIMEOUT):
            result = await anyio.run_process(command, stdin=subprocess.DEVNULL, stderr=None, env=environment)
        output = msgspec.json.decode(result.stdout, type=_Output)
        if not (problem := _fault(output, plugin)):
            return output.status
    except TimeoutError:
        problem = f"did not finish within {_TIMEOUT} s"
    except OSError as error:
        problem = f"cannot be started ({error.strerror})"
        cure = " ".join((plugin.install_hint or "Install it").split())
    except subprocess.CalledProcessError as error:
        problem = f"exited with {error.returncode}"
    except (msgspec.DecodeError, UnicodeDecodeError):
        problem = "printed no ExecCredential"
    raise ConfigError(f"its credential plug-in {program} {problem}. {cure}")


def _request(plugin: ExecPlugin, cluster: Cluster, ca: bytes | None) -> str:
    spec: dict[str, Any] = {"interactive": False}
    if plugin.provide_cluster_info:
        known = {
            "server": cluster.server,
            "tls-server-name": cluster.tls_server_name,
            "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
            "certificate-authority-data": ca,
            "proxy-url": cluster.proxy_url,
            "disable-compression": cluster.disable_compression,
        }
        settings = next((item.extension for item in cluster.extensions if item.name == _SETTINGS), None)
        spec["cluster"] = {name: value for name, value in known.items() if value} | {"config": settings}
    return msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}).decode()


def _fault(output: _Output, plugin: ExecPlugin) -> str:
    certificate, key = output.status.certificate_and_key()
    if output.api_version not in (None, plugin.api_version):
        return "answered in another apiVersion than the kubeconfig asks for"
    if bool(certificate) != bool(key):
        return "issued only one of a certificate and its key"
    return "" if output.status.token or certificate else "issued neither a token nor a certificate"
