"""Repository URLs as text. Nothing here escapes or unescapes, since a signed URL must stay as it was written."""

import posixpath
import re
from urllib.parse import urlsplit

from trimtab.kubeapi import redact_text

_HIDDEN = "***"
_SCHEME = re.compile(r"(?:[a-zA-Z][-+.a-zA-Z0-9]*://)?")
# A host and the start of a path. Any other text before an `@` may be a login with an unescaped `/`, `?` or `#`.
_HOST_AND_SLASH = re.compile(r"(?:localhost|[-\w]+(?:\.[-\w]*)+|\[[\w:.]+\])(?::\d+)?/")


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


def server_of(url: str) -> tuple[str, int]:
    """The host and port of an http or https URL, whatever its login and letter case."""
    parts = urlsplit(url)
    return (parts.hostname or "").removesuffix("."), parts.port or (443 if parts.scheme == "https" else 80)


def join(repository: str, relative: str) -> str:
    """The relative path goes below the repository's, even if it starts with a slash. Raises ValueError for no URL."""
    base = urlsplit(repository)
    below = urlsplit(relative if relative.startswith("/") else f"./{relative}")  # or `web:1.0` would have a scheme
    path = posixpath.normpath("/" + f"{base.path}/{below.path}".lstrip("/"))
    return base._replace(path=path, query=below.query or base.query, fragment="").geturl()


def has_credentials(url: str) -> bool:
    """Whether it has a login or a query, either of which may be a token."""
    return shown(url) != url


def shown(url: str) -> str:
    """For a message: without the login and the query, even where an unescaped character has made the URL invalid."""
    rest = _SCHEME.sub("", url, count=1)
    scheme = url.removesuffix(rest)
    if "@" in rest and not _HOST_AND_SLASH.match(rest):
        login, _, rest = rest.rpartition("@")
        if "?" in login:  # there is no telling whether the `@` ends a login or is part of a query
            return scheme + _HIDDEN
        rest = f"{_HIDDEN}@{rest}"
    place, _, query = rest.partition("?")
    return scheme + (f"{place}?{_HIDDEN}" if query else rest)


def hide_credentials(text: str, known_url: str) -> str:
    """In another program's message, which may quote `known_url` in pieces or without its scheme."""
    if is_url(known_url):
        parts = urlsplit(known_url)
        if login := parts.netloc.rpartition("@")[0]:
            text = text.replace(f"{login}@", f"{_HIDDEN}@")
        if parts.query:
            text = text.replace(f"?{parts.query}", f"?{_HIDDEN}")
    return redact_text(text)
