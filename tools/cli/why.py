"""`trimtab why`: asks a running controller about one object. It needs no kubeconfig, and imports little."""

import contextlib
import http.client
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode, urlsplit

import click

from trimtab.controller.observe.addresses import DEFAULT_WHY_ADDRESS
from trimtab.controller.observe.printable import printable

Json = dict[str, Any]

_TIMEOUT = 10.0
_MAX_ANSWER = 16 * 2**20
_LOOPBACK_FOR = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}  # where a server on every interface is
# As `trimtab dev` has them.
_WORDS = {"success": "ok", "requeue": "requeued", "error": "failing"}


class _Refusal(click.ClickException):
    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


@click.command("why")
@click.argument("subject", metavar="KIND/NAME")
@click.option("--namespace", "-n", default="default", show_default=True, help="The object's.")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option(
    "--address",
    metavar="HOST:PORT",
    envvar="TRIMTAB_WHY_BIND_ADDRESS",
    default=DEFAULT_WHY_ADDRESS,
    show_default=True,
    show_envvar=True,
    help="The controller's --why-bind-address.",
)
def command(subject: str, namespace: str, output: str, address: str) -> None:
    """Explain an object's last runs: what woke each, what it read and wrote, how it ended, and what comes next.

    For a controller in a cluster: kubectl exec LEADER_POD -- trimtab why KIND/NAME
    """
    kind, _, name = subject.partition("/")
    if not (kind and name) or "/" in name:
        raise _Refusal(f"{subject[:80]!r} names no object: write KIND/NAME, such as widget/sky, and -n NAMESPACE")
    answer = _ask(address, {"kind": kind, "namespace": namespace, "name": name})
    if output == "json":
        click.echo(json.dumps(answer, indent=2))
    else:
        click.echo("\n".join(map(printable, explained(answer, datetime.now(UTC)))))


def _ask(address: str, query: dict[str, str]) -> Json:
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
        case {"reconcilers": list()} as answer:
            return dict(answer)
        case {"error": str(problem)}:
            raise _Refusal(problem)
    raise _Refusal(f"what answers at {address} is not `trimtab why`. Pass the controller's --why-bind-address")


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def explained(answer: Json, now: datetime) -> Iterator[str]:
    subject = "/".join(filter(None, (answer["namespace"], answer["name"])))
    for position, entry in enumerate(answer["reconcilers"]):
        yield from [""] * bool(position)
        yield f"{answer['kind']} {subject}, by {entry['reconciler']}: {_standing(entry)}"
        if entry["state"] == "standby":
            yield "  This replica is not reconciling. Ask the one that holds the Lease."
        elif entry["state"] != "gone":
            timer = f"{_relative(entry['nextRun'], now)}, or " if entry["nextRun"] else ""
            yield from _labelled("next run", [f"{timer}when one of these changes"])
            more = [f"and {entry['wakesOnOmitted']} more"] * bool(entry["wakesOnOmitted"])
            yield from _labelled("wakes on", ["the object itself", *entry["wakesOn"], *more])
        for run in reversed(entry["runs"]):
            yield ""
            yield from _run(run, now)
        if not entry["runs"] and entry["state"] != "standby":
            yield "  No run is on record: only the most recently reconciled objects have theirs kept."


def _standing(entry: Json) -> str:
    failures = f"{entry['failures']} in a row" if entry["failures"] > 1 else ""
    details = ", ".join(filter(None, (entry["reason"], failures)))
    return f"{_WORDS.get(entry['state'], entry['state'])}" + (f" ({details})" if details else "")


def _run(run: Json, now: datetime) -> Iterator[str]:
    yield f"Run {run['id']}, {_relative(run['started'], now)}, took {run['seconds'] * 1000:.1f} ms"
    yield from _labelled("woken by", run["causes"])
    yield from _labelled("read", [_read(read) for read in run["reads"]])
    yield from _labelled("wrote", run["writes"] or ["nothing"])
    yield from _labelled("omitted", [f"{run['omitted']} more reads and writes"] * bool(run["omitted"]))
    ending = ": ".join(filter(None, (_WORDS.get(run["outcome"], run["outcome"]), run["reason"], run["message"])))
    yield from _labelled("ended", [ending + " (the log has more, under this run's id)" * (run["outcome"] == "error")])


def _read(read: Json) -> str:
    found = f" ({read['found']} found)" if read["list"] else "" if read["found"] else " (missing)"
    return f"{read['what']}{found}"


def _labelled(label: str, values: list[str]) -> Iterator[str]:
    return (f"  {'' if position else label:<9} {value}" for position, value in enumerate(values))


def _relative(moment: str, now: datetime) -> str:
    ahead = (datetime.fromisoformat(moment) - now).total_seconds()
    seconds = round(abs(ahead))
    span = f"{seconds} s" if seconds < 120 else f"{seconds // 60} min" if seconds < 7200 else f"{seconds // 3600} h"
    return "now" if not seconds else f"in {span}" if ahead > 0 else f"{span} ago"
