"""Repository URLs as text. Nothing here escapes or unescapes, since a signed URL must stay as it was written."""

import posixpath
import re
from urllib.parse import urlsplit

# Unlike `urlsplit`, this takes `name:1.0` for a path, changes no character and never fails.
_PARTS = re.compile(r"(?P<origin>(?:[a-zA-Z][-+.a-zA-Z0-9]*:)?//[^/?#]*)?(?P<path>[^?#]*)(?:\?(?P<query>[^#]*))?")
_PASSWORD_IN_TEXT = re.compile(r"(://[^/\s:]*):[^/\s]*@")
_PASSWORD_IN_URL = re.compile(r"\A((?:[^/:]*://)?+[^/:]*):.*@", re.DOTALL)


def is_url(text: str) -> bool:
    """Whether it has a scheme and a host."""
    try:
        parts = urlsplit(text)
        _ = parts.port  # raises if it is no number
    except ValueError:
        return False
    return bool(parts.scheme and parts.hostname) and text.isprintable() and text[0] != " " and " " not in parts.netloc


def scheme_of(url: str) -> str:
    scheme, colon, _ = url.partition(":")
    return scheme.lower() if colon else ""


def origin_of(url: str) -> str:
    return _split(url)[0]


def join(repository: str, relative: str) -> str:
    """The relative path goes below the repository's, even if it starts with a slash."""
    origin, base, base_query = _split(repository)
    _, path, query = _split(relative)
    query = query or base_query
    return origin + posixpath.normpath("/" + f"{base}/{path}".lstrip("/")) + (f"?{query}" if query else "")


def _split(url: str) -> tuple[str, ...]:
    match = _PARTS.match(url)
    return match.groups("") if match else ("", "", "")


def shown(url: str) -> str:
    """For a message. It hides even a password whose unescaped `/` or space has made the URL invalid."""
    return _PASSWORD_IN_URL.sub(r"\1:***@", url)


def hide_passwords(text: str) -> str:
    return _PASSWORD_IN_TEXT.sub(r"\1:***@", text)
