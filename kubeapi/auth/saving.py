"""Writes refreshed tokens back to a kubeconfig that kubectl and other processes use too. Everything here blocks."""

import contextlib
import fcntl
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from trimtab.kubeapi.auth.kubeconfig import read_document
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.yaml_writing import dump_yaml

_WAIT_FOR_REFRESH = 50.0  # longer than another's three requests may take
_WAIT_FOR_KUBECTL = 2.0


@contextlib.contextmanager
def turn_to_refresh(file: Path) -> Iterator[None]:
    """Keeps two of our clients from spending one refresh token. The folder is locked, since the file gets replaced."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # not every file system can lock
            folder = os.open(file.resolve().parent, os.O_RDONLY)
            stack.callback(os.close, folder)
            _keep_trying(lambda: fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB), _WAIT_FOR_REFRESH)
        yield


def save_provider_settings(file: Path, user: str, settings: Mapping[str, str]) -> None:
    """Like kubectl, this keeps every field of the file and none of its comments."""
    with _kubectls_lock(file):
        document = read_document(file.read_bytes(), file.name)
        try:
            [entry] = (entry for entry in document["users"] if str(entry["name"]) == user)
            entry["user"]["auth-provider"]["config"].update(settings)
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ConfigError("its user has changed meanwhile") from None
        _replace(file.resolve(), dump_yaml(document).encode())


@contextlib.contextmanager
def _kubectls_lock(file: Path) -> Iterator[None]:
    """A lock that a crash has left behind is no reason to lose the tokens."""
    lock = file.with_name(file.name + ".lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            _keep_trying(lambda: lock.touch(0o600, exist_ok=False), _WAIT_FOR_KUBECTL)
            stack.callback(lock.unlink, missing_ok=True)
        yield


def _keep_trying(lock: Callable[[], None], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError, FileExistsError):
            return lock()
        time.sleep(0.02)
    return lock()


def _replace(file: Path, content: bytes) -> None:
    """In one step where the folder allows it, so that no reader and no crash finds half a file."""
    with file.open("r+b") as original:  # fails if the file is meant to be read-only
        known = os.fstat(original.fileno())
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as scratch:
            with (fresh := Path(scratch, file.name)).open("wb") as copy:
                copy.write(content)
                copy.flush()
                os.fchown(copy.fileno(), known.st_uid, known.st_gid)
                os.fchmod(copy.fileno(), known.st_mode)
                os.fsync(copy.fileno())
            fresh.replace(file)
            return
        original.write(content)  # as when the file alone is mounted into a container
        original.truncate()
