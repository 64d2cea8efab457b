"""What `--dry-run` logs: each write that would have been made, once, as a diff."""

import hashlib
import re
from collections import OrderedDict

import msgspec
import structlog

from trimtab.kubeapi.connection import Write
from trimtab.kubeapi.patches import changes

MAX_REMEMBERED = 100_000
_TIME = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


class DryRunLog:
    def __init__(self) -> None:
        self._logged: OrderedDict[bytes, None] = OrderedDict()

    def __call__(self, write: Write) -> None:
        before = msgspec.json.decode(write.before) if write.before else None
        after = msgspec.json.decode(write.result().raw) if write.returned_object and write.verb != "delete" else None
        diff = (
            {change.path: {"old": change.old, "new": change.new} for change in changes(before, after)} if after else {}
        )
        if after and not diff:
            return
        # Nothing is stored, so each run does it all again, with a new time, generated name or allocated address.
        identity = (after["metadata"].get("generateName") or write.key.name) if after else write.key.name
        same = diff if before else sorted(diff)
        signature = msgspec.json.encode([write.verb, write.resource.kind, write.key.namespace, identity, same])
        digest = hashlib.blake2b(_TIME.sub(b"", signature), digest_size=16).digest()
        if digest in self._logged:
            return
        self._logged[digest] = None
        if len(self._logged) > MAX_REMEMBERED:
            self._logged.popitem(last=False)
        target = " ".join(filter(None, (write.resource.kind, str(write.key), write.subresource)))
        structlog.get_logger().info("Dry run: would write", verb=write.verb, target=target, diff=diff)
