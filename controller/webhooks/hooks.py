"""An operator's webhooks and conversions, checked. Serving, manifests and RBAC all start from here."""

import inspect
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeGuard

from trimtab.controller.access.cluster_access import ClusterAccess
from trimtab.controller.declarations import Grant, Watch
from trimtab.controller.outcomes import seconds
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.subclasses import parameters_of
from trimtab.controller.webhooks.authoring import Conversion, Webhook, defined_methods
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Kind, Object, Resource, Unstructured, kind_of
from trimtab.kubeapi.selectors import Selector, SelectorError

HookClass = type[Webhook[Any]] | type[Conversion[Any, Any]]
Hook = Webhook[Any] | Conversion[Any, Any] | HookClass

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_MAX_TIMEOUT = 30


class DeclaredWebhook:
    def __init__(self, webhook: Webhook[Any]) -> None:
        cls = type(webhook)
        self.webhook = webhook
        self.methods = defined_methods(cls)
        (self.model,) = _models(cls, Webhook, "Webhook[YourKind]")
        for problem in _problems(webhook, self.methods):
            raise ConfigError(f"{cls.__name__}: {problem}")
        self.name = webhook.name
        self.kind = kind_of(self.model)
        self.timeout = math.ceil(seconds(webhook.timeout))
        self.selector = _selector(webhook, "selector")
        self.namespace_selector = _selector(webhook, "namespace_selector")
        self.access()

    def access(self, namespaces: Sequence[str] = ()) -> ClusterAccess:
        """What its `reads` come to, in a manager that is restricted to these namespaces."""
        access = ClusterAccess(type(self.webhook).__name__, namespaces)
        try:
            access.declare(self.webhook.reads, ())
        except (TypeError, SelectorError) as error:
            raise ConfigError(f"{access.owner}: {error}") from None
        return access

    @property
    def default_path(self) -> str:
        return f"/default/{self.name}"

    @property
    def validate_path(self) -> str:
        return f"/validate/{self.name}"


class DeclaredConversion:
    def __init__(self, conversion: Conversion[Any, Any]) -> None:
        name = type(conversion).__name__
        old, hub = _models(type(conversion), Conversion, "Conversion[OldModel, StorageModel]")
        if not (issubclass(old, Resource) and issubclass(hub, Resource)):
            raise ConfigError(f"{name} converts an Unstructured: derive both models from Resource")
        self.conversion, self.old, self.hub = conversion, old, hub
        self.kind, other = kind_of(hub), kind_of(old)
        if (other.group, other.name) != (self.kind.group, self.kind.name) or other.version == self.kind.version:
            raise ConfigError(
                f"{name} must convert between two versions of one kind, not {other.name} in {other.api_version} and "
                f'{self.kind.name} in {self.kind.api_version}. Check the @resource lines, and their kind="…"'
            )
        if inspect.iscoroutinefunction(conversion.up) or inspect.iscoroutinefunction(conversion.down):
            raise ConfigError(f"{name}: up and down are pure functions, so write `def` and not `async def`")


class Hooks:
    """It is false if there are none."""

    def __init__(self, entries: Iterable[Hook] = ()) -> None:
        instances = [_instance(entry) for entry in entries]
        self.webhooks = [DeclaredWebhook(entry) for entry in instances if isinstance(entry, Webhook)]
        self.conversions = [DeclaredConversion(entry) for entry in instances if isinstance(entry, Conversion)]
        self.instances = instances
        names = [webhook.name for webhook in self.webhooks]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ConfigError(f"two webhooks are called {min(repeated)}: give one of them another `name`")
        for conversion in self.conversions:
            _require_one_hub(conversion, [other for other in self.conversions if _same_kind(other, conversion)])

    def __bool__(self) -> bool:
        return bool(self.instances)

    @property
    def models(self) -> list[type[Object]]:
        """Every model that they admit, read or convert."""
        admitted = (model for webhook in self.webhooks for model in (webhook.model, *webhook.access().models))
        return list(dict.fromkeys([*admitted, *(model for each in self.conversions for model in (each.hub, each.old))]))

    @property
    def converted(self) -> list[type[Object]]:
        """The models that have a conversion to their storage version."""
        return [conversion.old for conversion in self.conversions]

    @property
    def converted_kinds(self) -> dict[str, Kind]:
        """By the name of the CRD."""
        return {crd_name(conversion.kind): conversion.kind for conversion in self.conversions}


def crd_name(kind: Kind) -> str:
    return f"{kind.plural}.{kind.group}"


def is_hook(entry: object) -> TypeGuard[Hook]:
    return issubclass(entry if isinstance(entry, type) else type(entry), Webhook | Conversion)


def is_complete_hook_class(value: object) -> TypeGuard[HookClass]:
    """Whether it can be run, and is not just there to be derived from."""
    if not inspect.isclass(value) or bool(vars(value).get("__parameters__")):
        return False
    if issubclass(value, Webhook):
        return bool(defined_methods(value)) and not inspect.isabstract(value)
    # One with a single method counts, so that its author hears of the other.
    return issubclass(value, Conversion) and not {"up", "down"} <= value.__abstractmethods__


def split_hooks(
    entries: Iterable[Reconciler[Any] | type[Reconciler[Any]] | Hook],
) -> tuple[list[Reconciler[Any]], Hooks]:
    """An instance of each reconciler, and the rest."""
    given: list[Any] = list(entries)
    reconcilers = [entry() if isinstance(entry, type) else entry for entry in given if not is_hook(entry)]
    return reconcilers, Hooks(filter(is_hook, given))


def _instance(entry: Hook) -> Webhook[Any] | Conversion[Any, Any]:
    if not isinstance(entry, type):
        return entry
    if missing := sorted(vars(entry).get("__abstractmethods__", ())):
        raise ConfigError(f"{entry.__name__} is incomplete: define {' and '.join(missing)}")
    return entry()


def _models(cls: type, generic: type, usage: str) -> list[type[Object]]:
    parameters = parameters_of(cls, generic)
    models = [each for each in parameters if isinstance(each, type) and issubclass(each, Resource | Unstructured)]
    if not parameters or len(models) < len(parameters):
        raise ConfigError(f"{cls.__name__} does not say which kind it is for: derive it from {usage}")
    try:
        for model in models:
            kind_of(model)
    except TypeError as error:
        raise ConfigError(f"{cls.__name__}: {error}") from None
    return models


def _problems(webhook: Webhook[Any], methods: Sequence[str]) -> Iterator[str]:
    if not methods:
        yield "it has nothing to do: define default, validate or validate_delete"
    if not _NAME.fullmatch(webhook.name):
        yield f"its name {webhook.name!r} must be at most 63 lower-case letters, digits and '-'"
    for method in methods:
        if not inspect.iscoroutinefunction(getattr(webhook, method)):
            yield f"{method} must be `async def`"
    if webhook.failure_policy not in ("Fail", "Ignore"):
        yield f'failure_policy must be "Fail" or "Ignore", not {webhook.failure_policy!r}'
    if not 1 <= seconds(webhook.timeout) <= _MAX_TIMEOUT:
        yield f"timeout must be from 1 to {_MAX_TIMEOUT} seconds, which is what the API server allows"
    reads: object = webhook.reads
    for entry in reads if isinstance(reads, Sequence) else ():
        if isinstance(entry, Grant) or (isinstance(entry, Watch) and entry.verbs):
            yield "a webhook only reads, so remove each Grant and `verbs=` from its reads"


def _selector(webhook: Webhook[Any], attribute: str) -> Selector:
    try:
        selector = Selector.of(getattr(webhook, attribute))
        if any(requirement.operator in ("<", ">") for requirement in selector.requirements):
            raise SelectorError("a webhook configuration has no < or >: list the values with `in`")
    except SelectorError as error:
        raise ConfigError(f"{type(webhook).__name__}.{attribute}: {error}") from None
    return selector


def _same_kind(one: DeclaredConversion, other: DeclaredConversion) -> bool:
    return (one.kind.group, one.kind.name) == (other.kind.group, other.kind.name)


def _require_one_hub(conversion: DeclaredConversion, siblings: Sequence[DeclaredConversion]) -> None:
    from trimtab.controller.manifests.crds import storage_model  # only an operator with conversions pays for it

    name = type(conversion.conversion).__name__
    hub = storage_model(model for sibling in siblings for model in (sibling.hub, sibling.old))
    if conversion.hub is not hub:
        raise ConfigError(
            f"{name} converts to {conversion.hub.__name__}, but {conversion.kind.name} is stored as {hub.__name__}. "
            "Make the storage version its second parameter, or move storage=True"
        )
    for sibling in siblings:
        if sibling is not conversion and kind_of(sibling.old).version == kind_of(conversion.old).version:
            version = kind_of(conversion.old).version
            raise ConfigError(f"{name} and {type(sibling.conversion).__name__} both convert {version}: keep one")
