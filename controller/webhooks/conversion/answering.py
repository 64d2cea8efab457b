"""One `ConversionReview`: a single object, or a whole list."""

import asyncio
import time

import msgspec

from trimtab.controller.webhooks import reviews
from trimtab.controller.webhooks.conversion.converter import Converter, Unconvertible
from trimtab.controller.webhooks.reviews import MalformedReview
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.resources import key_of

_SLICE = 0.002  # seconds of a long list, after which other requests get a turn


async def answer_conversion(converter: Converter, body: bytes) -> bytes:
    request = reviews.read_conversion(body)
    converted, resumed = [], time.perf_counter()
    for raw in request.objects:
        obj = _read(raw)
        try:
            converted.append(msgspec.Raw(msgspec.json.encode(converter.convert(obj, request.desired_api_version))))
        except (Exception, SystemExit) as error:
            result = {"status": "Failed", "message": _failure(obj, request.desired_api_version, error)}
            return reviews.conversion_answer(request.uid, {"result": result})
        if time.perf_counter() - resumed > _SLICE:
            await asyncio.sleep(0)
            resumed = time.perf_counter()
    return reviews.conversion_answer(request.uid, {"result": {"status": "Success"}, "convertedObjects": converted})


def _read(raw: msgspec.Raw) -> Json:
    try:
        obj = msgspec.json.decode(raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        obj = None
    if not (isinstance(obj, dict) and isinstance(obj.get("apiVersion"), str) and isinstance(obj.get("kind"), str)):
        raise MalformedReview("each of request.objects must be an object with apiVersion and kind")
    return obj


def _failure(obj: Json, api_version: str, error: BaseException) -> str:
    subject = f"{obj['kind']} {key_of(obj)} cannot be converted from {obj['apiVersion']} to {api_version}"
    if isinstance(error, Unconvertible):
        Log().warning("Refused a conversion", error=f"{subject}: {error}")
        return f"{subject}: {error}"
    Log().error("The conversion raised", error, kind=obj["kind"], object=str(key_of(obj)), to=api_version)
    return f"{subject}: the conversion failed, and the operator's log has the cause"
