"""Asks a running controller at its `--why-bind-address`. That needs no kubeconfig, and imports little."""

import contextlib
import http.client
import json
from typing import Any
from urllib.parse import urlencode, urlsplit

import click

from trimtab.controller.observe.addresses import DEFAULT_WHY_ADDRESS
from trimtab.controller.observe.printable import printable

Json = dict[str, Any]

_TIMEOUT = 10.0
_MAX_ANSWER = 64 * 2**20
_LOOPBACK_FOR = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}  # where a server on every interface is

address_option = click.option(
    "--address",
    metavar="HOST:PORT",
    envvar="TRIMTAB_WHY_BIND_ADDRESS",
    default=DEFAULT_WHY_ADDRESS,
    show_default=True,
    show_envvar=True,
    help="The controller's --why-bind-address.",
)


class _Refusal(click.ClickException):
    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


def query_for(subject: str, namespace: str) -> dict[str, str]:
    kind, _, name = subject.partition("/")
    if not (kind and name) or "/" in name:
        raise _Refusal(f"{subject[:80]!r} names no object: write KIND/NAME, such as widget/sky, and -n NAMESPACE")
    return {"kind": kind, "namespace": namespace, "name": name}


def ask(address: str, query: dict[str, str]) -> Json:
    """With http.client, which knows nothing of proxies or redirects."""
    if address == "0":
        raise _Refusal("the address is 0, which turns `why` off. Give the controller a --why-bind-address")
    try:
        parts = urlsplit("//" + address.removeprefix("http://"))
        if not parts.port:
            raise ValueError
        host = _LOOPBACK_FOR.get(parts.hostname) or str(parts.hostname)
        with contextlib.closing(http.client.HTTPConnection(host, parts.port, timeout=_TIMEOUT)) as connection:
            connection.request("GET", "/why?" + urlencode(query, errors="replace"))
            body = connection.getresponse().read(_MAX_ANSWER)
    except (ValueError, http.client.InvalidURL):
        raise _Refusal(f"{address[:80]!r} is not an address: write --address HOST:PORT") from None
    except OSError as error:
        raise _Refusal(
            f"no controller answers at {address} ({(error.strerror or str(error)).lower()}). Start `trimtab run` or "
            "`trimtab dev`, pass --address, or run this in the controller's Pod with kubectl exec"
        ) from None
    except http.client.HTTPException:
        body = b""
    match _parsed(body):
        case {"reconcilers": list()} | {"troubled": list()} as answer:
            return dict(answer)
        case {"error": str(problem)}:
            raise _Refusal(problem)
    raise _Refusal(f"what answers at {address} is not `trimtab why`. Pass the controller's --why-bind-address")


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
