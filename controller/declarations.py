"""The entries of a reconciler's `reads` and `writes`, beyond a bare model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from trimtab.kubeapi.resources import Object
from trimtab.kubeapi.selectors import SelectorLike


@dataclass(frozen=True)
class Watch:
    """A kind that is cached. A bare model means `Watch(model)`."""

    kind: type[Object]
    _: KW_ONLY
    selector: SelectorLike | None = None
    """Cache only these objects. To the reconciler, the others do not exist."""
    namespace: str | Sequence[str] | None = None
    """Cache only these namespaces. By default, those of `--namespace`, or all."""
    metadata_only: bool = False
    """Cache and read only `metadata`. Every new resource version wakes the readers."""
    lazy: bool = False
    """Cache only `metadata`; fetch a whole object when it is read, and keep it while some run has read it."""
    managed_fields: bool = False
    """Keep `metadata.managedFields`."""
    indexes: Mapping[str, Callable[[Any], Iterable[str] | str | None]] = field(default_factory=dict)
    """Functions from an object to its values, by name, for `ctx.list(kind, index=(name, value))`."""
    versions: Sequence[str] = ()
    """Such as `("v2", "v2beta1")`: use the first that the server has. By default, the model's."""
    optional: bool = False
    """Without its CRD, the kind reads as empty."""
    prerequisite: bool = False
    """Without its CRD, the reconciler waits, as it does for its own, and does not hold back readiness."""
    verbs: Sequence[str] | None = None
    """What may be done beyond reading. By default: in `writes`, create, patch and delete; in `watch`, patch."""


@dataclass(frozen=True)
class Grant:
    """Verbs on a kind or one of its subresources, with no watch. `ctx.apply` under one needs get, create and patch."""

    kind: type[Object]
    verbs: Sequence[str]
    _: KW_ONLY
    subresource: str = ""
    """Such as `status` or `scale`. By default, the object itself."""
    namespace: str | Sequence[str] | None = None
    """Only in these namespaces. By default, those of `--namespace`, or all."""
    names: str | Sequence[str] | None = None
    """Only on the objects of these names. By default, on all. `ctx.apply` can create one, and `ctx.create` cannot."""


Declaration = type[Object] | Watch | Grant
