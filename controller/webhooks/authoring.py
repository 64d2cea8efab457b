"""`Webhook` and `Conversion`, the classes that an author derives from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Generic, Literal, TypeVar

from trimtab.controller.declarations import Watch
from trimtab.controller.subclasses import default_name
from trimtab.controller.webhooks.admission import Admission
from trimtab.kubeapi.resources import Object, ObjectT, Resource
from trimtab.kubeapi.selectors import SelectorLike

OldT = TypeVar("OldT", bound=Resource)
HubT = TypeVar("HubT", bound=Resource)


class Webhook(Generic[ObjectT]):
    """Sees each write of the kind that it is given as its parameter, before the write is stored.

    Only the methods that a subclass defines are registered. To refuse a write, raise `Denied`. Writes to the
    subresources `status` and `scale` do not reach it.
    """

    name: str
    """In the configurations, the log and the metrics. `SiteWebhook` has `site` by default."""
    reads: Sequence[type[Object] | Watch] = ()
    """The kinds that it reads through the request; by default none. They decide the informers and the RBAC."""
    selector: SelectorLike | None = None
    """See only objects that have these labels, before or after the write. By default, all."""
    namespace_selector: SelectorLike | None = None
    """See only objects in namespaces with these labels. By default, all."""
    failure_policy: Literal["Fail", "Ignore"] = "Fail"
    """What the API server does with a write while no replica answers. By default it refuses the write."""
    timeout: float | timedelta = 10
    """How long the API server waits: from 1 to 30 seconds, and 10 by default."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = default_name(cls, "Webhook")

    async def default(self, obj: ObjectT, request: Admission[ObjectT], /) -> None:
        """Edit an object that is being created or updated, in place."""

    async def validate(self, obj: ObjectT, request: Admission[ObjectT], /) -> None:
        """Check an object that is being created or updated, after all defaulting."""

    async def validate_delete(self, obj: ObjectT, request: Admission[ObjectT], /) -> None:
        """Check the deletion of an object."""


class Conversion(ABC, Generic[OldT, HubT]):
    """Converts between one version of a kind, the first parameter, and its storage version, the second.

    Both methods are pure functions. They leave out `metadata`, and whatever the other version cannot hold: the
    runtime carries both. During a server-side apply they also get partial objects, in which a required field that
    is missing reads as its zero value.
    """

    @abstractmethod
    def up(self, old: OldT, /) -> HubT:
        """To the storage version."""

    @abstractmethod
    def down(self, new: HubT, /) -> OldT:
        """From the storage version."""


def defined_methods(cls: type[Webhook[Any]]) -> list[str]:
    names = ("default", "validate", "validate_delete")
    return [name for name in names if getattr(cls, name) is not getattr(Webhook, name)]
