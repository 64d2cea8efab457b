"""`trimtab why`: asks a running controller about one object. It needs no kubeconfig, and imports little."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import click

from trimtab.controller.observe.printable import printable
from trimtab.tools.cli.asking import address_option, ask, query_for

Json = dict[str, Any]

# As `trimtab dev` has them.
_WORDS = {"success": "ok", "requeue": "requeued", "error": "failing"}


@click.command("why")
@click.argument("subject", metavar="[KIND/NAME]", required=False)
@click.option("--namespace", "-n", help="The object's.  [default: default; with no object, all]")
@click.option("--output", "-o", type=click.Choice(["text", "json"]), default="text", show_default=True)
@address_option
def command(subject: str | None, namespace: str | None, output: str, address: str) -> None:
    """Explain an object's last runs: what woke each, what it read and wrote, how it ended, and what comes next.

    With no object, list all that are failing or blocked.
    For a controller in a cluster: kubectl exec LEADER_POD -- trimtab why KIND/NAME
    """
    query = {"namespace": namespace or ""} if subject is None else query_for(subject, namespace or "default")
    answer = ask(address, query)
    if output == "json":
        click.echo(json.dumps(answer, indent=2))
    else:
        lines = listed(answer) if subject is None else explained(answer, datetime.now(UTC))
        click.echo("\n".join(map(printable, lines)))


def listed(answer: Json) -> Iterator[str]:
    if answer["standby"]:
        yield "This replica is not reconciling. Ask the one that holds the Lease."
    elif not answer["troubled"]:
        yield "No object is failing or blocked."
    for entry in answer["troubled"]:
        subject = "/".join(filter(None, (entry["namespace"], entry["name"])))
        message = f": {entry['message']}" if entry["message"] else ""
        yield f"{entry['kind']} {subject}, by {entry['reconciler']}: {_standing(entry)}{message}"
    if answer["omitted"]:
        yield f"and {answer['omitted']} more; pass -n to narrow the list"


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
    mark = " (finalize)" * run["finalize"]
    yield f"Run {run['id']}{mark}, {_relative(run['started'], now)}, took {run['seconds'] * 1000:.1f} ms"
    yield from _labelled("woken by", run["causes"])
    yield from _labelled("read", [_read(read) for read in run["reads"]])
    yield from _labelled("wrote", run["writes"] or ["nothing"])
    yield from _labelled("refused", [f"{each['write']}: {each['message']}" for each in run["refused"]])
    yield from _labelled("omitted", [f"{run['omitted']} more reads and writes"] * bool(run["omitted"]))
    is_shown = any(each["message"][:100] in run["message"] for each in run["refused"])
    ending = ": ".join(
        filter(None, (_WORDS.get(run["outcome"], run["outcome"]), run["reason"], "" if is_shown else run["message"]))
    )
    yield from _labelled("ended", [ending + " (the log has more, under this run's id)" * (run["outcome"] == "error")])
    yield from _labelled("at", [run["line"]] * bool(run["line"]))
    yield from _labelled("trace", [run["traceId"]] * bool(run["traceId"]))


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
