"""Runs a kubeconfig's exec credential plug-in, never interactively. Its standard error is ours, as under kubectl."""

import math
import os
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import anyio
import msgspec

from trimtab.kubeapi.errors import ConfigError

_TIMEOUT = 60


class _Variable(msgspec.Struct):
    name: str
    value: str | int | float


class ExecPlugin(msgspec.Struct, rename="camel"):
    api_version: str
    command: str
    args: list[str | int | float] | None = None
    env: list[_Variable] | None = None
    provide_cluster_info: bool = False


class Issued(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None

    def __repr__(self) -> str:
        return "<issued credentials>"

    def reload_at(self) -> float:
        """A little before they expire. Undated ones last until they are refused."""
        if self.expiration_timestamp is None:
            return math.inf
        lifetime = (self.expiration_timestamp.astimezone(UTC) - datetime.now(UTC)).total_seconds()
        return time.monotonic() + lifetime - min(10, lifetime / 5)


class _Output(msgspec.Struct):
    status: Issued


async def run_exec_plugin(plugin: ExecPlugin, folder: Path, server: str, ca: bytes | None) -> Issued:
    program = plugin.command
    command = [str(folder / program) if os.sep in program else program, *map(str, plugin.args or [])]
    spec: dict[str, Any] = {"interactive": False}
    if plugin.provide_cluster_info:
        spec["cluster"] = {"server": server, "certificate-authority-data": ca}
    info = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    environment = os.environ | {variable.name: str(variable.value) for variable in plugin.env or []}
    environment["KUBERNETES_EXEC_INFO"] = info.decode()
    try:
        with anyio.fail_after(_TIMEOUT):
            result = await anyio.run_process(command, stdin=subprocess.DEVNULL, stderr=None, env=environment)
        issued = msgspec.json.decode(result.stdout, type=_Output).status
        if issued.token or issued.client_certificate_data:
            return issued
        problem = "issued neither a token nor a certificate"
    except TimeoutError:
        problem = f"did not finish within {_TIMEOUT} s"
    except OSError as error:
        problem = f"cannot be started ({error.strerror})"
    except subprocess.CalledProcessError as error:
        problem = f"exited with {error.returncode}"
    except msgspec.DecodeError:
        problem = "printed no ExecCredential"
    raise ConfigError(f"its credential plug-in {program} {problem}. Install it, or log in again")
