"""What a session and a generation tell each other, in the order in which they do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Load:
    """To a generation: import the code and check it. The fields are the command's arguments."""

    sources: tuple[str, ...]
    names: tuple[str, ...]
    config: Path | None
    assignments: tuple[str, ...]
    log_level: str
    rbac: bool


@dataclass(frozen=True)
class Loaded:
    examples: list[Path]
    folders: frozenset[Path]  # where the author's modules are


@dataclass(frozen=True)
class Addresses:
    """Each is "0" if it is off."""

    why: str
    metrics: str


@dataclass(frozen=True)
class Start:
    """To a generation: run on this control plane."""

    kubeconfig: Path
    manifests: list[dict[str, Any]]  # every CRD, and the objects that have not been applied yet
    addresses: Addresses
    timeout: float
    once: bool


@dataclass(frozen=True)
class Seeded:
    """The CRDs and the manifests are in place."""


@dataclass(frozen=True)
class Reported:
    """The table has been shown."""

    is_well: bool  # at rest, and with no reconcile failing


@dataclass(frozen=True)
class Failed:
    """A generation's last word, at any point."""

    problem: str
    folders: frozenset[Path] = frozenset()


Answer = Loaded | Seeded | Reported | Failed
