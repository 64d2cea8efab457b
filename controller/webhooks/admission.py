"""What a webhook's methods are given, and how they refuse."""

import builtins
from collections.abc import Callable
from typing import Any, Generic, Literal, Protocol, TypeVar

from trimtab.controller.outcomes import CacheMiss
from trimtab.kubeapi.client import ALL_NAMESPACES
from trimtab.kubeapi.model import Model
from trimtab.kubeapi.resources import Key, Object, ObjectT, kind_of
from trimtab.kubeapi.selectors import EVERYTHING, Selector, SelectorLike, selector_to_list

ReadT = TypeVar("ReadT", bound=Object)
Operation = Literal["CREATE", "UPDATE", "DELETE"]


class Denied(Exception):
    """Refuse the write. The client gets an `Invalid` that names `field`, a path such as `spec.theme`, and `message`.

    To name several fields at once, raise an `ExceptionGroup` of these.
    """

    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = str(field)
        self.message = str(message)


class UserInfo(Model):
    """Who made a request, as the API server authenticated them."""

    username: str = ""
    uid: str = ""
    groups: list[str] = []
    extra: dict[str, list[str]] = {}


class Reader(Protocol):
    async def find(self, model: type[ReadT], key: Key) -> ReadT | None: ...

    async def select(
        self, model: type[ReadT], namespace: str, selector: Selector, index: tuple[str, str] | None
    ) -> list[ReadT]: ...


class Admission(Generic[ObjectT]):
    """One request to write an object. Its reads come from the cache, and wait until that has been filled.

    A namespace that is not given is the object's.
    """

    operation: Operation
    """`CREATE`, `UPDATE` or `DELETE`."""
    old: ObjectT | None
    """The object as it is stored, or None for a `CREATE`. The model's bounds are not enforced on it."""
    user: UserInfo
    """Who asks: `username`, `uid`, `groups` and `extra`."""
    dry_run: bool
    """Whether nothing will be stored. Answer as usual, and leave out only your side effects."""

    def __init__(
        self,
        *,
        operation: Operation,
        old: ObjectT | None,
        user: UserInfo,
        dry_run: bool,
        namespace: str,
        reader: Reader,
        on_warning: Callable[[str], None],
    ) -> None:
        self.operation, self.old, self.user, self.dry_run = operation, old, user, dry_run
        self._home = namespace
        self._reader = reader
        self._on_warning = on_warning

    def warn(self, text: str) -> None:
        """Show one line to the client, as kubectl's `Warning:`, whether or not the write is refused."""
        self._on_warning(" ".join("".join(char if char.isprintable() else " " for char in str(text)).split()))

    async def get(self, model: type[ReadT], name: str, *, namespace: str | None = None) -> ReadT:
        """Raises NotFound. If that is not caught, the write is refused with a message that names what is missing."""
        found = await self.find(model, name, namespace=namespace)
        if found is None:
            raise CacheMiss(f"{kind_of(model).name} {Key(self._namespace(model, namespace), name)} does not exist")
        return found

    async def find(self, model: type[ReadT], name: str, *, namespace: str | None = None) -> ReadT | None:
        """The object, or None if it does not exist."""
        if namespace is ALL_NAMESPACES:
            raise ValueError("an object is read by name from one namespace: use request.list to look in all")
        return await self._reader.find(model, Key(self._namespace(model, namespace), name))

    async def list(
        self,
        model: type[ReadT],
        *,
        namespace: str | None = None,
        labels: SelectorLike | None = EVERYTHING,
        index: tuple[str, str] | None = None,
    ) -> builtins.list[ReadT]:
        """Sorted by name. `index` is a name and a value. By default it lists all; `labels=None` matches nothing."""
        if (selector := selector_to_list(labels)) is None:
            return []
        scope = "" if namespace is ALL_NAMESPACES else self._namespace(model, namespace)
        return await self._reader.select(model, scope, selector, index)

    def _namespace(self, model: type[Any], namespace: str | None) -> str:
        kind = kind_of(model)
        if not kind.namespaced:
            return ""
        if not (namespace := namespace or self._home):
            raise ValueError(
                f"{kind.name} is namespaced and the admitted object is not: "
                "name a namespace, or list in namespace=ALL_NAMESPACES"
            )
        return namespace
