"""Notices when the author saves code, settings or manifests.

Any Python file counts that is in a folder from which a module was imported, so a module that is yet to be written does.
"""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

_TICK_MS = 100
_MANIFEST_PATTERNS = ("**/*.yaml", "**/*.yml", "**/*.json")

_Stamps = dict[Path, tuple[int, int]]


class Saves:
    """File events only prompt a look at the files, so a save is not lost while no watch is open."""

    def __init__(self) -> None:
        self._patterns: set[tuple[Path, str]] = set()
        self._files: set[Path] = set()
        self._stamps: _Stamps = {}

    def watch_code(self, folders: Iterable[Path]) -> None:
        self._patterns |= {(folder, "*.py") for folder in folders}
        self._stamps = self._look() | self._stamps

    def watch_data(self, paths: Iterable[Path]) -> None:
        for path in map(Path.resolve, paths):
            if path.is_dir():
                self._patterns |= {(path, pattern) for pattern in _MANIFEST_PATTERNS}
            else:
                self._files.add(path)
        self._stamps = self._look() | self._stamps

    def ticks(self) -> Iterator[list[Path]]:
        """Several times a second, for ever: the files that were saved since the last time, which is mostly none."""
        import watchfiles

        while True:
            folders = self._folders()
            # Folders and not files, since many editors save by replacing the file.
            events = watchfiles.watch(
                *filter(Path.is_dir, folders),
                watch_filter=None,
                recursive=False,
                debounce=500,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
            )
            with contextlib.closing(events):
                for count, seen in enumerate(events):
                    yield self._saved() if seen or not count else []
                    if self._folders() != folders:
                        break

    def _folders(self) -> set[Path]:
        return {folder for folder, _ in self._patterns} | {file.parent for file in (*self._files, *self._stamps)}

    def _saved(self) -> list[Path]:
        before, self._stamps = self._stamps, self._look()
        return sorted({file for file, _ in before.items() ^ self._stamps.items()})

    def _look(self) -> _Stamps:
        found = (file for folder, pattern in self._patterns for file in folder.glob(pattern))
        stamps = {}
        for file in (*self._files, *(file for file in found if not file.name.startswith("."))):
            with contextlib.suppress(OSError):
                status = file.stat()
                stamps[file] = (status.st_mtime_ns, status.st_size)
        return stamps
