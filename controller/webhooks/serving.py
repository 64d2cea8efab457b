"""The parts that a manager gains with its first webhook or conversion."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from trimtab.controller.access.bound_watches import BoundWatches
from trimtab.controller.election.leadership import Leadership
from trimtab.controller.parts import Part
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.shared import Shared
from trimtab.controller.webhooks.admitting import Admitter
from trimtab.controller.webhooks.certificates.files import CertificateFiles
from trimtab.controller.webhooks.certificates.tls import ServingCertificate
from trimtab.controller.webhooks.conversion.answering import answer_conversion
from trimtab.controller.webhooks.conversion.converter import Converter
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.installation import CONVERT_PATH, Installation
from trimtab.controller.webhooks.options import WebhookOptions
from trimtab.controller.webhooks.server import MAX_ADMISSION_BYTES, MAX_CONVERSION_BYTES, Route, WebhookServer
from trimtab.metrics.webhooks import WebhookMetrics


def webhook_parts(
    hooks: Hooks,
    options: WebhookOptions,
    shared: Shared,
    namespaces: Sequence[str],
    reconcilers: Iterable[Reconciler[Any]],
) -> Iterator[Part]:
    if options.bind_address == "0":
        return
    shared.converted_kinds.update((kind.group, kind.name) for kind in hooks.converted_kinds.values())
    finalizers = {reconciler.finalizer for reconciler in reconcilers if reconciler.finalizer}
    admitters = [
        Admitter(each, BoundWatches(each.access(namespaces), shared.cache), finalizers, shared)
        for each in hooks.webhooks
    ]
    served, metrics = ServingCertificate(), WebhookMetrics(shared.metrics.registry)
    yield _certificate_source(hooks, options, served, shared)
    yield WebhookCaches([admitter.watches for admitter in admitters], shared)
    yield WebhookServer(options.bind_address, _routes(hooks, admitters), served, metrics, options.shutdown_delay)


class WebhookCaches(Part):
    """The informers of the webhooks' `reads`."""

    name = "webhook caches"

    def __init__(self, watches: Iterable[BoundWatches], shared: Shared) -> None:
        self._shared = shared
        self._watches = [(one, informer) for each in watches for one in each.all for informer in one.informers.values()]

    async def start(self) -> None:
        self._shared.cache.start([informer for _, informer in self._watches], self._shared.tasks)

    def problems(self) -> Iterable[str]:
        for bound, informer in self._watches:
            if not bound.may_read(informer) and self._shared.readiness_awaits(informer):
                yield informer.problem


def _routes(hooks: Hooks, admitters: Iterable[Admitter]) -> dict[str, Route]:
    routes = {}
    for admitter in admitters:
        declared = admitter.declared
        if "default" in declared.methods:
            routes[declared.default_path] = Route(functools.partial(admitter.answer, "default"), MAX_ADMISSION_BYTES)
        if declared.methods != ["default"]:
            routes[declared.validate_path] = Route(functools.partial(admitter.answer, "validate"), MAX_ADMISSION_BYTES)
    if hooks.conversions:
        convert = functools.partial(answer_conversion, Converter(hooks.conversions))
        routes[CONVERT_PATH] = Route(convert, MAX_CONVERSION_BYTES)
    return routes


def _certificate_source(hooks: Hooks, options: WebhookOptions, served: ServingCertificate, shared: Shared) -> Part:
    if options.cert_dir:
        return CertificateFiles(Path(options.cert_dir), served)
    from trimtab.controller.webhooks.certificates.keeper import CertificateKeeper  # with it comes cryptography

    connection = shared.cache.connection.branch(lane="webhooks", without=Leadership)
    installation = Installation(options.name, options.namespace or connection.namespace).checked()
    return CertificateKeeper(hooks, installation, timedelta(seconds=options.cert_lifetime), served, connection, shared)
