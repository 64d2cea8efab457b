"""One admission, from the request to the verdict."""

import asyncio
import contextlib
import re
from collections.abc import Collection
from typing import Literal

import msgspec
import structlog

from trimtab.controller.access.bound_watches import BoundWatches
from trimtab.controller.outcomes import CacheMiss, CacheUnavailable, leaves_of
from trimtab.controller.shared import Shared
from trimtab.controller.webhooks import reviews
from trimtab.controller.webhooks.admission import Admission, Denied
from trimtab.controller.webhooks.exemptions import is_exempt
from trimtab.controller.webhooks.hooks import DeclaredWebhook
from trimtab.controller.webhooks.json_patch import patch_for
from trimtab.controller.webhooks.lenient import read_leniently
from trimtab.controller.webhooks.reading import CachedReader
from trimtab.controller.webhooks.reviews import AdmissionRequest, MalformedReview
from trimtab.kubeapi.codec import Json, decode, to_dict
from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.resources import Key, Object

Step = Literal["default", "validate"]

# Shares of the timeout. A refusal of our own says more than the API server's, so it must get there first.
_TIME_FOR_CACHES, _TIME_FOR_HOOK = 0.8, 0.9
_MISFIT = re.compile(
    r"does not fit the model \w+: (?:(?P<field>\S+): )?(?P<fault>.*?)(?:\. Correct the object.*)?$", re.S
)


class Admitter:
    """For one webhook."""

    def __init__(
        self, declared: DeclaredWebhook, watches: BoundWatches, own_finalizers: Collection[str], shared: Shared
    ) -> None:
        self._tracer = shared.tracer
        self.declared, self.watches = declared, watches
        self._own_finalizers = own_finalizers

    async def answer(self, step: Step, body: bytes) -> bytes:
        request, kind = reviews.read_admission(body), self.declared.kind
        if (sent := request.kind) and (sent.group, sent.version, sent.kind) != (kind.group, kind.version, kind.name):
            raise MalformedReview(
                f"this webhook is for {kind.name} in {kind.api_version}: apply its configuration anew"
            )
        name, key = self.declared.name, Key(request.namespace, request.name)
        fields = {"webhook": name, "operation": request.operation, "object": str(key)}
        verdict: Json = {}
        with contextlib.ExitStack() as stack:
            if self._tracer:
                span = self._tracer.admission(step, name, request.operation, kind.name, key)
                fields["trace_id"], verdict = stack.enter_context(span)
            stack.enter_context(structlog.contextvars.bound_contextvars(**fields))
            verdict.update(await self.admit(step, request))
        return reviews.admission_answer(request.uid, verdict)

    async def admit(self, step: Step, request: AdmissionRequest) -> Json:
        """Every admission passes here. Whatever the author's code does, it ends in a verdict."""
        warnings: list[str] = []
        try:
            async with asyncio.timeout(self.declared.timeout * _TIME_FOR_HOOK) as limit:
                response = reviews.allowed(await self._run(step, request, warnings))
        except BaseException as error:  # an author's SystemExit too
            if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()) and task.cancelling():
                raise
            response = self._refusal(request, error, timed_out=limit.expired())
        return response | ({"warnings": warnings} if warnings else {})

    async def _run(self, step: Step, request: AdmissionRequest, warnings: list[str]) -> list[Json]:
        declared, is_deletion = self.declared, request.operation == "DELETE"
        method = "validate_delete" if is_deletion and step == "validate" else step
        if method not in declared.methods or (is_deletion and step == "default") or self._is_exempt(request):
            return []
        obj = self._stored(request) if is_deletion else self._written(request)
        deadline = asyncio.get_running_loop().time() + declared.timeout * _TIME_FOR_CACHES
        admission = Admission(
            operation=request.operation,
            old=None if request.operation == "CREATE" else self._stored(request),
            user=request.user_info,
            dry_run=bool(request.dry_run),
            namespace=request.namespace if declared.kind.namespaced else "",
            reader=CachedReader(self.watches, deadline),
            on_warning=warnings.append,
        )
        before = to_dict(obj) if method == "default" else {}
        returned = await getattr(declared.webhook, method)(obj, admission)
        if returned is not None and returned is not obj:  # such as False, which must not pass for consent
            raise TypeError(f"{method} returns nothing: edit the object in place, and raise Denied to refuse it")
        return patch_for(msgspec.json.decode(request.object), before, to_dict(obj)) if method == "default" else []

    def _is_exempt(self, request: AdmissionRequest) -> bool:
        if request.operation != "UPDATE":
            return False
        old, new = msgspec.json.decode(request.old_object), msgspec.json.decode(request.object)
        return is_exempt(old, new, request.user_info.username, self._own_finalizers)

    def _stored(self, request: AdmissionRequest) -> Object:
        """It may be older than the model's rules, and must still be open to correction and deletion."""
        return read_leniently(bytes(request.old_object), self.declared.model)[0]

    def _written(self, request: AdmissionRequest) -> Object:
        try:
            return decode(bytes(request.object), self.declared.model)
        except DecodeError as error:
            misfit = _MISFIT.search(str(error))
            field, fault = (misfit["field"] or "", misfit["fault"]) if misfit else ("", str(error))
        if missing := re.fullmatch(r"Object missing required field `(.*)`", fault):
            field, fault = f"{field}.{missing[1]}".lstrip("."), "Required value"
        raise Denied(field, fault)

    def _refusal(self, request: AdmissionRequest, error: BaseException, *, timed_out: bool) -> Json:
        name, kind, errors = self.declared.name, self.declared.kind, list(leaves_of(error))
        if all(isinstance(each, Denied | CacheMiss) for each in errors):
            denials = [each if isinstance(each, Denied) else Denied("", str(each)) for each in errors]
            return reviews.invalid(kind.group, kind.name, request.name, denials)
        if isinstance(errors[0], CacheUnavailable):
            Log().warning("Refused a write, since a cache cannot be read", error=str(errors[0]))
            return reviews.refused(
                503, "ServiceUnavailable", f"the webhook {name} cannot tell yet: {errors[0]}. Try again"
            )
        if timed_out:
            Log().error("The webhook timed out", error, timeout=self.declared.timeout)
            return reviews.refused(504, "Timeout", f"the webhook {name} did not finish within its timeout")
        Log().error("The webhook raised", error)
        return reviews.refused(500, "InternalError", f"the webhook {name} failed; the operator's log has the cause")
