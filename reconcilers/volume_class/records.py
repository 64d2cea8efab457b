"""The records of one run. A class's values are copied into each of its volumes, so their total needs a limit."""

from trimtab.reconcilers.volume_class.condition import Unresolvable
from trimtab.reconcilers.volume_class.kinds import Volume

MAX_RECORDED = 2**19  # in characters

# What a record, and each mode in it, count beside their text. These also keep the app within MAX_APP_VALUES.
_PER_RECORD, _PER_MODE = 64, 16


class Records:
    def __init__(self) -> None:
        self.by_name: dict[str, Volume] = {}
        self._size = 0

    def add(self, name: str, record: Volume) -> None:
        self._size += _PER_RECORD + len(f"{name}{record.class_ or ''}{record.size or ''}")
        self._size += sum(_PER_MODE + len(mode) for mode in record.access_modes or ())
        if self._size > MAX_RECORDED:
            raise Unresolvable(
                "TooLarge",
                f"with volume {name}, the records pass {MAX_RECORDED >> 10} KiB: "
                "request fewer volumes, or shorten their sizes and access modes",
            )
        self.by_name[name] = record
