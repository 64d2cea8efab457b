"""The annotation in which an object carries what its present version cannot hold.

It is JSON, with an entry for each version that has something to get back. Anyone can edit it, so it is never trusted.
"""

import msgspec

from trimtab.controller.webhooks.conversion.losses import Loss

ANNOTATION = "trimtab.dev/conversion"
MAX_ANNOTATIONS = 256 * 1024  # the API server's limit, on the keys and values of all of them

_MARK_PREFIX = "conversion.trimtab.dev/"


class Kept(msgspec.Struct, omit_defaults=True, rename="camel"):
    loss: Loss | None = None
    marks: list[str] = []
    too_large: bool = False


_DECODER = msgspec.json.Decoder(dict[str, Kept])


class Annotations:
    """An object's annotations, with ours opened."""

    def __init__(self, annotations: dict[str, str]) -> None:
        self._others = dict(annotations)
        try:
            self._kept = _DECODER.decode(self._others.pop(ANNOTATION, "{}"))
        except (msgspec.DecodeError, RecursionError):
            self._kept = {}  # to fail would let one object break every list of its kind

    def take(self, version: str) -> tuple[Kept, set[str]]:
        """Remove what is kept for a version. The set has those of its marks that have been withdrawn."""
        kept, prefix = self._kept.pop(version, Kept()), f"{_MARK_PREFIX}{version}."
        present = [name for name in self._others if name.startswith(prefix)]
        for name in present:
            del self._others[name]
        return kept, set(kept.marks) - {name.removeprefix(prefix) for name in present}

    def without_ours(self) -> dict[str, str]:
        return {name: value for name, value in self._others.items() if not name.startswith(_MARK_PREFIX)}

    def with_kept(self, version: str, kept: Kept) -> dict[str, str] | None:
        """The annotations to send, or None if they would be too large."""
        entries = self._kept | ({version: kept} if kept.loss or kept.too_large else {})
        annotations = self._others | {f"{_MARK_PREFIX}{version}.{mark}": "" for mark in kept.marks}
        if entries:
            annotations[ANNOTATION] = msgspec.json.encode(entries, order="deterministic").decode()
        return annotations if _size(annotations) <= MAX_ANNOTATIONS else None

    def for_reading_only(self, version: str) -> dict[str, str]:
        """With a note that refuses the write back. Since nothing will be stored, others may give way to that note."""
        self._kept.clear()
        while (annotations := self.with_kept(version, Kept(too_large=True))) is None:
            del self._others[max(self._others, key=lambda name: len(self._others[name]))]
        return annotations


def _size(annotations: dict[str, str]) -> int:
    return sum(len(name) + len(value.encode()) for name, value in annotations.items())
