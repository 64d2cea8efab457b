"""Logs what kubectl would print as `Warning:`, such as a deprecated version or a Pod that breaks a policy."""

from collections import OrderedDict

from multidict import MultiMapping

from trimtab.kubeapi.chain import Link, Request
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.redaction import redact_text

MAX_REMEMBERED = 1000
_MAX_LENGTH = 1024


class ServerWarnings(Link):
    """Each text is logged once."""

    def __init__(self) -> None:
        self._logged: OrderedDict[int, None] = OrderedDict()

    def answered(self, request: Request, code: str, headers: MultiMapping[str]) -> None:
        for header in headers.getall("Warning", ()):
            if hash(header) in self._logged:
                continue
            self._logged[hash(header)] = None
            if len(self._logged) > MAX_REMEMBERED:
                self._logged.popitem(last=False)
            # The header is `299 - "text"`. What an admission policy says of a Secret may quote it.
            text = header.removeprefix('299 - "').removesuffix('"').replace('\\"', '"')[:_MAX_LENGTH]
            shown = "(hidden, since it is about a Secret)" if request.sends_secret else redact_text(text)
            Log().warning("The API server warns", warning=shown, path=request.target.partition("?")[0])
