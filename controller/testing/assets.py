"""The control plane's binaries and a few tools, fetched once from the conda-forge channel into the user's cache.

`KUBEBUILDER_ASSETS` names a folder to use instead. Linux and macOS only. The functions block while they download.
"""

import asyncio
import fcntl
import importlib
import os
import shutil
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

from trimtab.kubeapi.errors import ConfigError

CHANNEL = "conda-forge"
KUBERNETES_VERSION = "1.34"

_CONTROL_PLANE_SPECS = (
    f"kubernetes-server {KUBERNETES_VERSION}.*",
    f"kubernetes-client {KUBERNETES_VERSION}.*",
    "etcd",
)
_CONTROL_PLANE_TOOLS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
# setup-envtest's folders have no kube-controller-manager, and serve well until a test wants it.
_ESSENTIAL_TOOLS = ("etcd", "kube-apiserver")
_OTHER_TOOL_SPECS = {"helm": "kubernetes-helm", "prometheus": "prometheus", "actionlint": "actionlint"}


def assets_path() -> Path:
    """The folder with etcd, kube-apiserver, kube-controller-manager and kubectl."""
    return _override() or _fetched_control_plane()


def tool_path(name: str) -> Path:
    """One of the control plane's binaries, or helm, prometheus or actionlint. It is fetched if need be."""
    known = (*_CONTROL_PLANE_TOOLS, *_OTHER_TOOL_SPECS)
    if name not in known:
        raise ConfigError(f"there is no tool called {name!r}: choose from {', '.join(known)}")
    if (folder := _override()) and _is_program(folder / name):
        return folder / name
    if name in _CONTROL_PLANE_TOOLS:
        return _fetched_control_plane() / name
    return _fetched(name, [_OTHER_TOOL_SPECS[name]], [name]) / name


def require_extra(module: str) -> None:
    """Raise ConfigError unless a module of the `envtest` extra can be imported."""
    try:
        importlib.import_module(module)
    except ImportError:
        raise ConfigError(f"a local control plane needs the module {module}: pip install 'trimtab[envtest]'") from None


def _override() -> Path | None:
    if not (setting := os.environ.get("KUBEBUILDER_ASSETS")):
        return None
    folder = Path(setting).expanduser().absolute()
    if missing := [name for name in _ESSENTIAL_TOOLS if not _is_program(folder / name)]:
        raise ConfigError(
            f"KUBEBUILDER_ASSETS is {folder}, which has no executable {' or '.join(missing)}: "
            "correct it, or unset it to have the binaries fetched"
        )
    return folder


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _fetched_control_plane() -> Path:
    return _fetched(f"kubernetes-{KUBERNETES_VERSION}", _CONTROL_PLANE_SPECS, _CONTROL_PLANE_TOOLS)


def _cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "trimtab" / "envtest"


def _fetched(name: str, specs: Sequence[str], programs: Sequence[str]) -> Path:
    cache = _cache_folder()
    prefix = cache / name
    marker = prefix / ".complete"  # written last, so that an interrupted download is never taken for a whole one

    def is_present() -> bool:
        return marker.exists() and all(_is_program(prefix / "bin" / program) for program in programs)

    try:
        if is_present():
            return prefix / "bin"
        require_extra("rattler")
        cache.mkdir(parents=True, exist_ok=True)
        with open(cache / "lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"Waiting for another process that is downloading into {cache}", file=sys.stderr)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_present():
                shutil.rmtree(prefix, ignore_errors=True)
                _download(specs, prefix, cache / "downloads")
                marker.touch()
    except OSError as error:
        raise ConfigError(f"cannot use {cache}: {error.strerror}. Set XDG_CACHE_HOME to a writable folder") from None
    return prefix / "bin"


def _download(specs: Sequence[str], prefix: Path, downloads: Path) -> None:
    print(f"Fetching {', '.join(specs)} from {CHANNEL} into {prefix} (only this once)", file=sys.stderr)
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            outcome.set_result(asyncio.run(_install(specs, prefix, downloads)))
        except BaseException as error:
            outcome.set_exception(error)

    # A thread, because the caller's may be running an event loop. A daemon, so that Ctrl-C does not wait for it.
    threading.Thread(target=run, name="trimtab-download", daemon=True).start()
    if error := outcome.exception():
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise ConfigError(
            f"could not fetch {', '.join(specs)} from {CHANNEL}: {cause}. "
            "Check the network, or set KUBEBUILDER_ASSETS to a folder that has the binaries"
        )
    shutil.rmtree(downloads, ignore_errors=True)


async def _install(specs: Sequence[str], prefix: Path, downloads: Path) -> None:
    import rattler

    shutil.rmtree(downloads, ignore_errors=True)  # an interrupted run may have left half a package
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    records = await rattler.solve([CHANNEL], specs, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect())
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
