"""`trimtab capture`: an object and all that its last run read, as manifests."""

import asyncio
from pathlib import Path

import click

from trimtab.controller.manifests.files import dump_manifests
from trimtab.controller.observe.printable import printable
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.errors import ConfigError, Unreachable
from trimtab.tools.capture import Capture, capture
from trimtab.tools.cli.asking import address_option, ask, query_for


@click.command("capture")
@click.argument("subject", metavar="KIND/NAME")
@click.option("--namespace", "-n", default="default", show_default=True, help="The object's.")
@address_option
@click.option("--kubeconfig", type=click.Path(path_type=Path), help="Yours. Else KUBECONFIG, or ~/.kube/config.")
@click.option("--context", help="The kubeconfig's context.")
@click.option("--secrets", is_flag=True, help="Keep the values of Secrets, which are otherwise emptied.")
def command(
    subject: str, namespace: str, address: str, kubeconfig: Path | None, context: str | None, secrets: bool
) -> None:
    """Print an object, all that its last run read or applied, and their CRDs.

    The controller gives only names; the contents are read with your own credentials. To repeat the run, pass the
    output to `trimtab dev FILE -f`, or to `kube.apply`. For a controller in a cluster, first:
    kubectl port-forward LEADER_POD 8082
    """
    entries = ask(address, query_for(subject, namespace) | {"sources": "true"})["reconcilers"]
    if not (answers := [entry["sources"] for entry in entries if entry.get("sources")]):
        cure = "Ask the replica that holds the Lease" if entries[0]["state"] == "standby" else "Check its name"
        raise ConfigError(f"this controller has no run of {subject} to capture: it is {entries[0]['state']}. {cure}")

    async def fetch() -> Capture:
        async with Client.from_kubeconfig(kubeconfig, context=context) as client:
            return await capture(client, answers, with_secrets=secrets)

    try:
        result = asyncio.run(fetch())
    except Unreachable as error:
        raise ConfigError(f"{error}. Check --kubeconfig and --context") from None
    notes = [f"Captured for {subject}. To repeat its last run: trimtab dev FILE -f THIS_FILE"]
    notes += [f"Read, and not found: {text}" for text in result.missing]
    notes += [f"Left out: {problem}" for problem in result.problems]
    click.echo("".join(f"# {printable(note)}\n" for note in notes) + dump_manifests(result.manifests), nl=False)
    for problem in result.problems:
        click.echo(printable(f"Left out: {problem}"), err=True)
