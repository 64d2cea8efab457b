import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from trimtab.controller.testing import assets
from trimtab.kubeapi import ConfigError
from trimtab.tools.cli import main

TOOLS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")

# `trimtab envtest path`, whose download leaves the binaries and then waits for a line on standard input.
PAUSING_COMMAND = f"""
import sys
from trimtab.tools.cli import main
from trimtab.controller.testing import assets

async def install(specs, prefix, downloads):
    (prefix / "bin").mkdir(parents=True)
    for name in {TOOLS}:
        (prefix / "bin" / name).touch(0o755)
    print("paused", file=sys.stderr, flush=True)
    sys.stdin.readline()

assets._install = install
main(["envtest", "path"])
"""


def write_programs(folder, names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).touch(0o755)
    return folder


@pytest.fixture(autouse=True)
def installs(tmp_path, monkeypatch):
    """An empty cache, and a record of downloads in place of the network."""
    calls = []

    async def install(specs, prefix, downloads):
        calls.append(list(specs))
        write_programs(prefix / "bin", [*TOOLS, "helm"])

    monkeypatch.delenv("KUBEBUILDER_ASSETS", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(assets, "_install", install)
    return calls


@pytest.fixture
def start_command():
    processes = []

    def start():
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([sys.executable, "-c", PAUSING_COMMAND], text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def wait_for_line(process, start):
    assert any(line.startswith(start) for line in process.stderr), f"it ended without saying {start!r}"


def test_the_override_is_used_and_only_what_it_lacks_is_fetched(tmp_path, monkeypatch, installs):
    folder = write_programs(tmp_path / "own", ["etcd", "kube-apiserver"])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", "own")
    assert (assets.assets_path(), assets.tool_path("etcd"), installs) == (folder, folder / "etcd", [])
    assert assets.tool_path("helm").is_relative_to(tmp_path / "cache")
    assert installs == [["kubernetes-helm"]]


def test_a_wrong_override_is_one_line_and_fetches_nothing(tmp_path, monkeypatch, installs):
    folder = write_programs(tmp_path / "own", ["kube-apiserver"])
    (folder / "etcd").touch(0o644)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(folder))
    result = CliRunner().invoke(main, ["envtest", "path"])
    assert (result.exit_code, result.stdout, result.stderr.count("\n"), installs) == (1, "", 1, [])
    assert f"KUBEBUILDER_ASSETS is {folder}, which has no executable etcd:" in result.stderr


async def test_a_download_happens_once_even_from_an_event_loop(installs):
    assert assets.assets_path() / "kubectl" == assets.tool_path("kubectl")
    assert len(installs) == 1


def test_a_deleted_binary_is_fetched_again(installs):
    assets.tool_path("etcd").unlink()
    assert assets.tool_path("etcd").exists()
    assert len(installs) == 2


def test_a_second_process_waits_for_the_first(start_command, installs):
    first = start_command()
    wait_for_line(first, "paused")
    second = start_command()
    wait_for_line(second, "Waiting for another process")
    first_output, _ = first.communicate("\n")
    second_output, second_errors = second.communicate()
    assert first_output == second_output == f"{assets.assets_path()}\n"
    assert (first.returncode, second.returncode, second_errors, installs) == (0, 0, "", [])


def test_a_killed_download_is_not_trusted_and_holds_no_lock(start_command, installs):
    process = start_command()
    wait_for_line(process, "paused")
    process.kill()
    process.wait()
    assert os.access(assets.tool_path("etcd"), os.X_OK)
    assert len(installs) == 1


def test_a_failed_download_is_explained_and_can_be_retried(monkeypatch, installs):
    async def fail(specs, prefix, downloads):
        write_programs(prefix / "bin", TOOLS)
        raise RuntimeError("connection\n  reset")

    with monkeypatch.context() as patch:
        patch.setattr(assets, "_install", fail)
        with pytest.raises(ConfigError, match=r"could not fetch .*: connection reset\. Check the network"):
            assets.assets_path()
    assets.assets_path()
    assert len(installs) == 1


def test_other_obstacles_name_their_cure(tmp_path, monkeypatch):
    with pytest.raises(ConfigError, match="no tool called 'kind': choose from etcd"):
        assets.tool_path("kind")
    (tmp_path / "cache").touch()
    with pytest.raises(ConfigError, match="Set XDG_CACHE_HOME to a writable folder"):
        assets.assets_path()
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(ConfigError, match=r"pip install 'trimtab\[envtest\]'"):
        assets.assets_path()
