"""`trimtab dev --once`, and what it refuses before it starts a control plane."""

import re
import socket
import sys

import pytest
from click.testing import CliRunner

from tests.support.processes import ROOT, trimtab
from trimtab.controller.plugins import installed_names
from trimtab.tools.cli import main

OPERATOR = """
import uuid
from trimtab.controller import Blocked, Reconciler, Requeue
from trimtab.kubeapi import ObjectMeta, Unstructured, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret

@resource("example.com/v1")
class Job(Unstructured):
    pass

class JobReconciler(Reconciler[Job]):
    writes = (Secret, ConfigMap)

    async def reconcile(self, job, ctx):
        match job["metadata"]["name"].split("-")[0]:
            case "failing":
                return 1 / 0
            case "blocked":
                raise Blocked("Odd", "[red]a[/] :smile: \\x1b[2J" + " long" * 30 + " end")
            case "later":
                return Requeue(after=600)
            case "restless":
                await ctx.api.patch(job, {"metadata": {"labels": {"run": uuid.uuid4().hex}}})
            case _:
                ctx.log.info("My own line")
                ctx.event("Made", "a Secret")
                await ctx.apply(Secret(metadata=ObjectMeta(name="key"), data={"key": b"hunter2"}))
                job["status"]["size"] += job["spec"]["size"]
"""
JOB = "---\n{{apiVersion: example.com/v1, kind: Job, metadata: {{name: {}, namespace: shop}}}}\n"
CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: jobs.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Job, plural: jobs}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, default: {}, properties: {size: {type: integer, default: 7}}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "jobs.py").write_text(OPERATOR)
    return tmp_path


async def test_the_demo_shows_every_bundled_reconciler_at_work():
    code, out, err = await trimtab("dev", "--once")
    assert (code, err) == (0, "")
    tables, _, changes = out.partition("What changed")
    for name in installed_names():
        assert re.search(rf"^{name}\S*\n.* Outcome.*\n(.+\n)*?\S+ +(ok|requeued)", tables, re.MULTILINE), name
    assert max(map(len, tables.splitlines())) <= 80
    assert re.search(r"required-capability/blog +blocked +RequirementFailed", tables)
    assert "status." in changes
    assert out.splitlines()[-1].startswith("At rest: ")


async def test_a_failing_reconcile_fails_it_and_its_traceback_shows_once(folder):
    fine = JOB.format("fine").replace("}}", "}, status: {size: 100}}")
    (folder / "a.yaml").write_text("".join(map(JOB.format, ("failing-1", "failing-2", "blocked", "later"))) + fine)
    (folder / "b.yaml").write_text(CRD)
    code, out, err = await trimtab("dev", "jobs.py", "--once", "-f", "a.yaml", "b.yaml", cwd=folder)
    assert code == 1
    assert out.endswith("At rest: 2 failing, 1 blocked, 1 requeued, 1 ok.\n")
    assert re.search("shop/failing-2 +failing +ZeroDivisionError: division by zero\n", out)
    assert re.findall(r"Traceback.*\n.*/(\S+)\", line \d+, in (\w+)", out) == [("jobs.py", "reconcile")]
    assert r"blocked   Odd: [red]a[/] :smile: \x1b[2J long" in out
    assert out.count("long") == 30
    assert max(map(len, out.partition("What changed")[0].splitlines())) <= 80
    assert "status.size: 100 -> 107" in out  # the manifest's status, and the given CRD's default
    assert 'Secret shop/key created\n    data.key: "(hidden)"' in out
    assert "Job shop/fine: Normal Made: a Secret" in out
    assert not re.findall("hunter2|aHVudGVyMg|\x1b", out + err)
    assert all("My own line" in line for line in err.splitlines() or [""])


@pytest.mark.slow
async def test_it_names_what_never_rests(folder):
    (folder / "a.yaml").write_text(JOB.format("restless"))
    code, out, _ = await trimtab("dev", "jobs.py", "--once", "--timeout=2s", "-f", "a.yaml", cwd=folder)
    assert code == 1
    assert "Not at rest after 2 s: job: Job shop/restless." in out


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        (["-f", "absent.yaml"], "cannot read absent.yaml"),
        (["-f", "jobs.py"], "jobs.py, line "),
        (["--set", "job.size=1"], "job has no settings"),
        (["--why-bind-address", "0.0.0.0:8082"], "loopback only"),
    ],
)
async def test_bad_input_gives_one_line_before_anything_starts(folder, args, problem):
    code, out, err = await trimtab("dev", "jobs.py", *args, cwd=folder)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert problem in err


def test_a_missing_extra_gives_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "rich", None)
    result = CliRunner().invoke(main, ["dev"])
    assert result.exit_code == 1
    assert result.stderr == "Error: a local control plane needs the module rich: pip install 'trimtab[envtest]'\n"


def test_a_port_in_use_gives_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(main, ["dev", f"--why-bind-address=:{taken.getsockname()[1]}"])
    assert result.exit_code == 1
    assert re.fullmatch(r"Error: cannot listen on :\d+: address already in use\. Choose another .*\n", result.stderr)


async def test_an_error_in_the_authors_file_shows_only_their_traceback(folder):
    (folder / "jobs.py").write_text("import os\nos.nothing")
    code, out, err = await trimtab("dev", "jobs.py", cwd=folder)
    assert (code, out) == (1, "")
    assert re.findall(r'File ".*/(.*)", line (\d+)', err) == [("jobs.py", "2")]
    assert err.endswith("Error: the code raised AttributeError: see above\n")


async def test_it_registers_webhooks_and_conversions():
    code, out, error = await trimtab("dev", "examples.scheduled_job", "--once")
    assert code == 0, out + error
    assert re.search(r"default/tidy +requeued", out)  # which is written in v1


@pytest.mark.slow
async def test_a_bare_control_plane_runs_a_command():
    code, out, _ = await trimtab("envtest", "up", "sh", "-c", "kubectl get namespace default -o name; exit 3")
    assert (code, out) == (3, "namespace/default\n")


GUARDED = """
from examples.widget import Widget, WidgetReconciler
from trimtab.controller import Webhook
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret

class Guard(Webhook[Widget]):
    reads = (ConfigMap,)

    async def validate(self, widget, request):
        await request.get(ConfigMap, widget.spec.source)

class Overreaching(WidgetReconciler):
    async def reconcile(self, widget, ctx):
        await super().reconcile(widget, ctx)
        await ctx.api.list(Secret)
"""
CAPTURE = """
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, uid: a}, spec: {source: theme}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: theme, uid: b}}
"""


async def test_a_capture_is_loaded_ahead_of_webhooks_and_rbac_can_be_asked_for(tmp_path):
    (tmp_path / "guarded.py").write_text(GUARDED)
    (tmp_path / "capture.yaml").write_text(CAPTURE)
    code, out, error = await trimtab(
        "dev",
        tmp_path / "guarded.py",
        "-f",
        tmp_path / "capture.yaml",
        "--once",
        "--rbac",
        env={"PYTHONPATH": str(ROOT)},
    )
    assert (code, bool(re.search(r"default/w +failing +Forbidden", out))) == (1, True), out + error
