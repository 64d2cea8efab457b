"""`--dry-run`: the server stores no write, and each that would have been made is logged once, as a diff."""

import hashlib
import re
from collections import OrderedDict

import msgspec

from trimtab.kubeapi.chain import Link, Request, Response, Send
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.patches import changes
from trimtab.kubeapi.writes import WriteResult

MAX_REMEMBERED = 100_000
_TIME = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


class DryRun(Link):
    def __init__(self) -> None:
        self._logged: OrderedDict[bytes, None] = OrderedDict()

    async def send(self, request: Request, onward: Send) -> Response:
        if not request.mutates or (request.write and request.write.dry_run):
            return await onward(request)
        if request.action:
            action = " ".join(map(str, request.action))
            raise ConfigError(
                f"a dry run cannot {action}, and has no result to give: skip that when ctx.dry_run is true"
            )
        if request.write is None:
            raise ConfigError(
                f"a raw {request.method} request cannot be a dry run: use one of the client's typed methods"
            )
        request.write.dry_run = True
        response = await onward(request)
        if response.result:
            self._log(response.result)
        return response

    def _log(self, result: WriteResult) -> None:
        write = result.write
        before = msgspec.json.decode(write.before) if write.before else None
        after = result.content() if result.returned_object and write.verb != "delete" else None
        diff = (
            {change.path: {"old": change.old, "new": change.new} for change in changes(before, after)} if after else {}
        )
        if after and not diff:
            return
        # Nothing is stored, so each run does it all again, with a new time, generated name or allocated address.
        identity = (after["metadata"].get("generateName") or result.key.name) if after else result.key.name
        same = diff if before else sorted(diff)
        signature = msgspec.json.encode([write.verb, write.resource.kind, result.key.namespace, identity, same])
        digest = hashlib.blake2b(_TIME.sub(b"", signature), digest_size=16).digest()
        if digest in self._logged:
            return
        self._logged[digest] = None
        if len(self._logged) > MAX_REMEMBERED:
            self._logged.popitem(last=False)
        target = " ".join(filter(None, (write.resource.kind, str(result.key), write.subresource)))
        Log().info("Dry run: would write", verb=write.verb, target=target, diff=diff)
