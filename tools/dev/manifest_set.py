"""A session's manifests. Each is applied once, and again only when it is edited, so a reload undoes nothing."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from trimtab.controller.manifests.files import load_manifests
from trimtab.controller.testing.seeding import is_crd
from trimtab.kubeapi.codec import Json


class ManifestSet:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = [path for path in paths if path.is_file() or path.is_dir()]
        # Standard input and pipes can be read only once.
        self._piped = load_manifests([path for path in paths if path not in self.paths])
        self._current: list[Json] = []
        self._applied: set[bytes] = set()

    def read(self) -> list[Json]:
        """Every CRD, and the objects that differ from what was applied."""
        self._current = [*self._piped, *load_manifests(self.paths)]
        return [manifest for manifest in self._current if is_crd(manifest) or _identity(manifest) not in self._applied]

    def mark_applied(self) -> None:
        """What was last read."""
        self._applied = set(map(_identity, self._current))


def _identity(manifest: Json) -> bytes:
    return msgspec.json.encode(manifest, order="sorted")
