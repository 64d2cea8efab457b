"""What may be shown. Logs, Events, diffs and errors all ask here, so that none holds a Secret's content or a login.

It imports nothing of the package, since models, the codec and errors depend on it.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

HIDDEN = "(hidden)"
MAX_DEPTH = 100
MIN_HIDDEN_LENGTH = 6  # to blank out anything shorter would garble ordinary text, and so give the value away

# `kubectl apply`, and tools like it, keep a copy of the content in an annotation.
_SECRET_MAPS = ("data", "stringData", "string_data", "annotations")  # kubernetes-asyncio's models use snake case
_LOGIN_HEADERS = ("Authorization", "Proxy-Authorization")

_hidden_texts: tuple[str, ...] = ()


def keep_hidden(text: str) -> None:
    """From now on, `redact_text` hides this text wherever it stands, unless it is under six characters."""
    global _hidden_texts
    if len(text) >= MIN_HIDDEN_LENGTH:
        _hidden_texts = tuple(sorted({*_hidden_texts, text, repr(text)[1:-1]}, key=len, reverse=True))


def is_secret(value: object) -> bool:
    """Whether it is a Secret or a list of them, as a model or as a mapping."""
    if getattr(getattr(type(value), "__kind__", None), "is_secret", False):
        return True
    if not isinstance(value, Mapping):
        return False
    if value.get("kind") is None:
        return "stringData" in value or "string_data" in value  # as in a patch
    return value["kind"] in ("Secret", "SecretList") and value.get("apiVersion", "v1") == "v1"


def holds_content(field: object) -> bool:
    """Whether the map of this name, in a Secret or its metadata, must be hidden."""
    return field in _SECRET_MAPS


def redact(value: Any) -> Any:
    """A JSON-like copy that is safe to show. Models and other objects become their repr. It never raises."""
    try:
        return _redact(value, False, set())
    except Exception:  # such as an author's own __repr__
        return f"<{type(value).__name__} that cannot be shown>"


def _redact(value: Any, in_secret: bool, ancestors: set[int]) -> Any:
    if isinstance(value, str):
        return redact_text(value)
    if value is None or isinstance(value, int | float | date):
        return value
    if type(value).__name__ in ("V1Secret", "V1SecretList"):  # kubernetes-asyncio's, which may not know its kind
        return f"<{type(value).__name__}, content hidden>"
    if not (isinstance(value, Mapping) or type(value) in (list, tuple)):
        return redact_text(repr(value))
    if id(value) in ancestors or len(ancestors) >= MAX_DEPTH:
        return "..."
    ancestors.add(id(value))
    result: Any
    if isinstance(value, Mapping):
        result, in_secret = {}, in_secret or is_secret(value)
        for key, item in value.items():
            is_hidden = (in_secret and holds_content(key)) or key in _LOGIN_HEADERS
            result[redact_text(str(key))] = without_content(item) if is_hidden else _redact(item, in_secret, ancestors)
    else:
        result = [_redact(item, in_secret, ancestors) for item in value]
    ancestors.remove(id(value))
    return result


def without_content(value: Any) -> Any:
    """One of a Secret's maps with only its keys left, or a placeholder for one of its values."""
    if isinstance(value, Mapping):
        return dict.fromkeys(map(str, value), HIDDEN)
    return None if value is None else HIDDEN


# Each pattern, once begun, matches without going back, so the time is linear in the text.
_URL_AFTER_SCHEME = re.compile(r"(?<=[a-zA-Z0-9]://)\S++")
_AUTHORITY = re.compile(r"[^/?#]*+")
_LAST_AT = re.compile(r".*(?<!/)@(?!sha\d{3}:)")  # neither a scope in a path nor an image's digest
_QUERY = re.compile(r"""[?#](?:[^"<>'\\]|['\\](?=[\w%&=]))*+""")
_PARAMETER = re.compile(r"([?#&])([\w.\[\]%-]{1,40}+=(?=[^&#=]))?+[^&#]++")
_HEADER = re.compile(
    r"""(uthorization[\\'":=, ]{1,8}+(?:Bearer|Basic) )[\w.~+/=-]++"""
)  # in the repr of a failed request
_SECRET_KIND = re.compile(r"""kind\\*+['"]: ?\\*+['"]Secret(?:List)?\\*+['"]|['"]string(?:D|_d)ata\\*+['"]""")
_STRING = r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""
# The rest of the line goes too: in a text that was quoted once more, the map's end cannot be told.
_SECRET_MAP = re.compile(rf"""(['"](?:{"|".join(_SECRET_MAPS)})\\*+['"]: ?)\{{(?:{_STRING}|[^}}'"])*+.*""")


def redact_text(text: str) -> str:
    """The text without the logins and query values of its URLs, or the content of a Secret that was printed into it."""
    for hidden in _hidden_texts:
        text = text.replace(hidden, HIDDEN)
    if ("Secret" in text or "string" in text) and _SECRET_KIND.search(text):
        text = _SECRET_MAP.sub(rf"\1{HIDDEN}", text)
    if "uthorization" in text:
        text = _HEADER.sub(r"\1***", text)
    return _URL_AFTER_SCHEME.sub(_redact_urls, text) if "://" in text else text


def _redact_urls(match: re.Match[str]) -> str:
    # One word can hold several URLs, as compact JSON does.
    return _QUERY.sub(_redact_query, "://".join(map(_without_login, match[0].split("://"))))


def _without_login(address: str) -> str:
    authority = address[: match.end()] if (match := _AUTHORITY.match(address)) else ""
    end = authority.rfind("@") + 1
    # A password's unescaped `/`, `?` or `#` seems to end the authority early.
    if ":" in authority and (login := _LAST_AT.match(address)):
        rest = address[len(authority) : login.end()]
        if "?" in rest and "=" in rest:  # the `@` is more likely in a query, whose remainder must go too
            return "***" + "".join(re.findall(r"""["'].*""", address[login.end() :])[:1])
        end = max(end, login.end())
    return f"***@{address[end:]}" if end else address


def _redact_query(match: re.Match[str]) -> str:
    query = match[0].rstrip(".,:;)]}")  # the sentence's own punctuation
    if query.startswith("#") and "=" not in query:
        return match[0]
    return _PARAMETER.sub(r"\1\2***", query) + match[0][len(query) :]


def secret_repr(key: object) -> str:
    """How a Secret's model prints."""
    return f"<Secret {key}, content hidden>"


def secret_misfit(fault: str) -> str:
    """What may be said of a Secret that does not fit its model. The decoder's own words can quote the value."""
    return fault if fault.startswith("Object missing required field") else "wrong value"


# Refusals that are about who asks or which object, and so cannot quote what was sent. The code would not tell:
# an admission policy or webhook chooses its own.
_CONTENT_FREE = re.compile(
    r'(secrets|namespaces)( "[^"]*")? (not found|already exists|is forbidden: (User "|exceeded quota|unable to create))'
    r"|Operation cannot be fulfilled on secrets |Unauthorized$"
)


def secret_refusal(message: str, code: int, reason: str, causes: Iterable[tuple[str, str]]) -> str:
    """What may be said of the server's refusal of a Secret. `causes` are pairs of field and reason.

    Validation and admission errors quote the values that they refuse.
    """
    if _CONTENT_FREE.match(message):
        return message
    fields = ", ".join(f"{field} ({why})" for field, why in causes if field)
    return f"the API server refused a Secret with {code} {reason}".strip() + (f": {fields}" if fields else "")
