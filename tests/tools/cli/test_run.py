"""`trimtab run` with bad input, and what it imports."""

import asyncio
import json
import socket
import subprocess
import sys

import pytest

from tests.support import widgets
from tests.support.processes import ROOT, TRIMTAB, Running, free_address, trimtab
from tests.support.widgets import Widget, widget
from trimtab.controller.plugins import load_plugins, reconcilers_of
from trimtab.controller.testing.credentials import write_kubeconfig

OFF = ("--metrics-bind-address=0", "--health-probe-bind-address=0", "--why-bind-address=0")
EXAMPLE = str(ROOT / "examples/widget.py")


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([EXAMPLE], "no kubeconfig found: pass --kubeconfig"),
        ([EXAMPLE, "--kubeconfig=missing.yaml"], "missing.yaml: No such file"),
        (["--reconciler=nope"], "there is no reconciler nope. Choose from: app-chart"),
        ([EXAMPLE, "--set=widget.nope=1"], "widget has no settings"),
        (["empty.py"], "empty.py has no reconciler"),
        (["absent.py"], "absent.py is not a Python file"),
        (["no.such.module"], "there is no module no.such.module"),
        ([EXAMPLE, "--config=bad.yaml"], "bad.yaml, line 2"),
        ([EXAMPLE, "--selector=a=b=\x1b[2J"], "--selector: the selector cannot be read"),
    ],
)
async def test_bad_input_is_one_line(tmp_path, args, expected):
    (tmp_path / "empty.py").write_text("x = 1\n")
    (tmp_path / "bad.yaml").write_text("a: b\n c: d: e\n")
    code, out, error = await trimtab("run", *args, *OFF, cwd=tmp_path, env={"KUBECONFIG": "", "HOME": str(tmp_path)})
    assert (code, out, error.count("\n"), "\x1b" in error) == (1, "", 1, False)
    assert expected in error


async def test_an_unreachable_server_and_a_taken_port_are_one_line(control_plane, tmp_path):
    nowhere = f"https://{free_address()}"
    down = write_kubeconfig(tmp_path / "down", url=nowhere, ca_file=control_plane.ca_file, token="secret-token")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        for args, expected in [
            ([down], f"no answer from {nowhere}: connection refused. Check"),
            ([control_plane.kubeconfig, f"--metrics-bind-address={address}"], "Choose another --metrics-bind-address"),
        ]:
            code, _, error = await trimtab("run", EXAMPLE, *OFF, "--kubeconfig", *args)
            assert (code, error.count("\n"), expected in error, "secret-token" in error) == (1, 1, True, False), error


COPIER = """
from tests.support.widgets import ConfigMap, Reconciler, Widget, copy_value

class Copier(Reconciler[Widget]):
    reads = (ConfigMap,)

    async def reconcile(self, obj, ctx):
        ctx.log.info("Nobody reads this")
        await copy_value(obj, ctx)
"""


@pytest.mark.slow
async def test_it_outlives_a_401_at_the_start_and_the_reader_of_its_log(fault_proxy, kube, tmp_path):
    (tmp_path / "copier.py").write_text(COPIER)
    await kube.install_crds(widgets.Widget)
    refusal = fault_proxy.respond(401)
    args = ("run", tmp_path / "copier.py", *OFF, "-n", kube.namespace, "--kubeconfig", fault_proxy.kubeconfig)
    with subprocess.Popen([*TRIMTAB, *args], stderr=subprocess.PIPE, cwd=ROOT) as process:  # noqa: ASYNC220
        try:
            await refusal.wait(3)
            process.stderr.close()
            refusal.remove()
            await kube.apply(widgets.widget("w", source="source"), widgets.config_map("source", value="copied"))
            await kube.wait_for(widgets.Widget, "w", lambda w: w.status.value == "copied")
        finally:
            process.kill()


@pytest.mark.parametrize("command", [["run"], ["manifests", "rbac"]])
async def test_an_error_in_the_authors_file_shows_only_its_traceback(tmp_path, command):
    (tmp_path / "broken.py").write_text("import no_such_dependency\n")
    code, _, error = await trimtab(*command, tmp_path / "broken.py")
    assert code == 1
    assert 'broken.py", line 1' in error
    assert error.count('File "') == 1
    assert error.endswith("ModuleNotFoundError: No module named 'no_such_dependency'\n")


def test_a_file_may_share_its_name_with_a_library_and_import_its_neighbour(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "neighbour_of_json.py").write_text((ROOT / "examples/widget.py").read_text())
    (tmp_path / "json.py").write_text("from neighbour_of_json import *\nclass Mine(WidgetReconciler): pass\n")
    assert [cls.name for cls in reconcilers_of(load_plugins([str(tmp_path / "json.py")]))] == ["mine"]
    assert sys.modules["json"] is json


async def test_variables_stand_for_flags_and_a_secret_stays_out_of_the_log(control_plane, kube, tmp_path):
    (tmp_path / "leaky.py").write_text(
        "import logging, structlog\n"
        "from tests.support.widgets import Widget\n"
        "from trimtab.controller import Reconciler\n"
        "from trimtab.kubeapi.builtin.core_v1 import Secret\n"
        "Plan = __import__('dataclasses').make_dataclass('Plan', ['secret'])\n"
        "class Leaky(Reconciler[Widget]):\n"
        "    async def reconcile(self, widget, ctx):\n"
        "        secret = Secret(string_data={'k': 'hunter' + '2'})\n"
        "        structlog.get_logger().info('own logger', secrets=[secret], plan=Plan(secret))\n"
        "        logging.getLogger('library').warning('standard logger')\n"
        "        raise RuntimeError('line one\\nline two')\n"
    )
    await kube.install_crds(Widget)
    await kube.client.create(widget("w"))
    variables = {"TRIMTAB_KUBECONFIG": str(control_plane.kubeconfig), "TRIMTAB_NAMESPACE": f"default,{kube.namespace}"}
    async with Running(tmp_path / "leaky.py", env=variables) as running:
        await kube.wait_until(lambda: running.logged("Reconcile failed"))
    for event in ("own logger", "standard logger", "Reconcile failed"):
        assert running.logged(event)[0]["object"] == f"Widget {kube.namespace}/w"
    assert "leaky.py" in running.logged("Reconcile failed")[0]["exception"]
    assert "hunter2" not in "".join(running.output)


@pytest.mark.slow
async def test_a_stuck_thread_does_not_keep_it_from_exiting(control_plane, kube, tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import asyncio, threading\n"
        "from tests.support.widgets import Widget\n"
        "from trimtab.controller import Reconciler\n"
        "class Stuck(Reconciler[Widget]):\n"
        "    timeout = 0.1\n"
        "    async def reconcile(self, widget, ctx):\n"
        "        await asyncio.to_thread(threading.Event().wait)\n"
    )
    await kube.install_crds(Widget)
    await kube.client.create(widget("w"))
    async with Running(
        tmp_path / "stuck.py", "--kubeconfig", control_plane.kubeconfig, "-n", kube.namespace
    ) as running:
        (failure, *_) = await kube.wait_until(lambda: running.logged("Reconcile failed"))
        assert 'stuck.py", line 7' in failure["exception"]
        running.process.terminate()
        assert await running.exited() == 0


async def imported_by(*args):
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", _LIST_IMPORTS, *args, stdout=-1, stderr=-1, cwd=ROOT
    )
    return (await process.communicate())[0].decode().splitlines()[-1].split()


_LIST_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
from trimtab.tools.cli import main
main()
"""


async def test_start_up_imports_only_what_it_needs():
    for_help = await imported_by("--help")
    assert "click" in for_help
    assert not {"aiohttp", "kubernetes_asyncio", "trimtab.kubeapi"}.intersection(for_help)
    for_run = await imported_by("run", "--reconciler=volume-class", *OFF)
    assert "trimtab.reconcilers.volume_class" in for_run
    unwanted = (
        "trimtab.controller.testing",
        *(f"trimtab.tools.{tool}" for tool in ("dev", "codegen", "scaffold", "chart", "capture")),
        "trimtab.controller.webhooks.server",
        "cryptography",
        "opentelemetry",
        "trimtab.reconcilers.app",
        "pytest",
        "rattler",
        "kubernetes_asyncio",
    )
    assert not [module for module in for_run if module.startswith(unwanted)]


async def test_version():
    assert (await trimtab("--version"))[1].startswith("trimtab 0.")
