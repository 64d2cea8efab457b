"""Builds each subject under build/benchmarks/, and gives the command line that runs it."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks.results import GO, HTTP_CLIENTS, KOPF, TRIMTAB, BenchmarkError

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "benchmarks"
TRIMTAB_SCRIPT = BUILD / "trimtab" / "bin" / "trimtab"
TRIMTAB_PYTHON = TRIMTAB_SCRIPT.with_name("python")

_SUBJECTS = ROOT / "benchmarks" / "subjects"
_GO_SOURCE = ROOT / "benchmarks" / "peers" / "controller_runtime"
_KOPF_SOURCE = ROOT / "benchmarks" / "peers" / "kopf"
_CLIENTS_SOURCE = ROOT / "benchmarks" / "peers" / "http_clients"
_GO_BINARY = BUILD / "controller-runtime"
_KOPF_ENVIRONMENT = BUILD / "kopf"
_CLIENTS_ENVIRONMENT = BUILD / "http-clients"
_TRIMTAB_FILES = {
    **dict.fromkeys(("widgets", "floor", "one-namespace", "200-namespaces"), ROOT / "examples" / "widget.py"),
    "children": _SUBJECTS / "children.py",
    "admission": _SUBJECTS / "admitted_widgets.py",
    "pods": _SUBJECTS / "pod_cache.py",
    "pauses": _SUBJECTS / "pause_meter.py",
}
_PACKAGES = ("controller", "informers", "kubeapi", "metrics", "reconcilers", "tools")


def is_available(subject: str) -> bool:
    return subject != GO or shutil.which("go") is not None


def prepare(subject: str) -> str:
    """Build the subject if its source has changed. Returns a digest of that source."""
    BUILD.mkdir(parents=True, exist_ok=True)
    if subject == TRIMTAB:
        return _digest([_install_trimtab(), *_SUBJECTS.glob("*.py")])
    if subject in HTTP_CLIENTS:
        return _install_peer(_CLIENTS_SOURCE, _CLIENTS_ENVIRONMENT)
    if subject == GO:
        _call("go", "build", "-buildvcs=false", "-o", _GO_BINARY, ".", folder=_GO_SOURCE)
        return _digest([*_GO_SOURCE.glob("*.go"), _GO_SOURCE / "go.mod"])
    return _install_peer(_KOPF_SOURCE, _KOPF_ENVIRONMENT)


def _install_peer(source: Path, environment: Path) -> str:
    pins, installed = source / "requirements.txt", environment / "requirements.txt"
    if not installed.is_file() or installed.read_bytes() != pins.read_bytes():
        _call(sys.executable, "-m", "venv", "--clear", environment)
        _call(environment / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check", "-r", pins)
        shutil.copyfile(pins, installed)
    return _digest([*source.glob("*.py"), pins])


def _install_trimtab() -> Path:
    """As the image has it: compiled, and with no extra. Returns a file that has the digest of what is installed."""
    sources = (file for package in _PACKAGES for file in (ROOT / package).rglob("*.py"))
    digest, installed = _digest([*sources, ROOT / "constraints.txt"]), BUILD / "trimtab" / "digest"
    if not installed.is_file() or installed.read_text() != digest:
        shutil.rmtree(ROOT / "build" / "lib", ignore_errors=True)  # setuptools would ship files that have gone
        _call(sys.executable, "-m", "venv", "--clear", installed.parent)
        _call(TRIMTAB_PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check", "-c", "constraints.txt", ".")
        installed.write_text(digest)
    return installed


def command(subject: str, workload: str, kubeconfig: Path) -> list[str]:
    """Every subject runs with no metrics server, and logs only warnings and errors while it works."""
    if subject == GO:
        return [str(_GO_BINARY), f"-kubeconfig={kubeconfig}", f"-workload={workload}"]
    if subject in HTTP_CLIENTS:
        return [str(_CLIENTS_ENVIRONMENT / "bin" / "python"), str(_CLIENTS_SOURCE / "floor.py"), subject]
    if subject == KOPF:
        kopf = str(_KOPF_ENVIRONMENT / "bin" / "kopf")
        return [kopf, "run", "--standalone", "--all-namespaces", "--quiet", str(_KOPF_SOURCE / f"{workload}.py")]
    plugin = [str(_TRIMTAB_FILES[workload])] if workload in _TRIMTAB_FILES else ["--reconciler", workload]
    return [
        *(str(TRIMTAB_SCRIPT), "run", *plugin, "--kubeconfig", str(kubeconfig), "--log-level", "warning"),
        *("--metrics-bind-address", "0", "--health-probe-bind-address", "0", "--why-bind-address", "0"),
    ]


def import_path(subject: str) -> str:
    return str(_KOPF_SOURCE if subject == KOPF else ROOT)


def _call(*command: str | Path, folder: Path = ROOT) -> None:
    if code := subprocess.run(command, cwd=folder, env={**os.environ, "CGO_ENABLED": "0"}, check=False).returncode:
        raise BenchmarkError(f"`{' '.join(map(str, command))}` failed with code {code}")


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]
