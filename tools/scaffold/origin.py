"""Where this Trimtab came from, as a URL that pip can install. It is on no package index, so its name is not enough.

No URL that this returns, and no message, holds a password, a token or a query.
"""

from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import msgspec

from trimtab.kubeapi.errors import ConfigError

_CURE = "Pass --trimtab-source with its folder, its wheel, or git+URL@COMMIT"


class _Vcs(msgspec.Struct):
    vcs: str
    commit_id: str


class _DirectUrl(msgspec.Struct):
    url: str
    vcs_info: _Vcs | None = None
    subdirectory: str = ""


def installed_origin() -> str:
    # A checkout on the path adds its own egg-info, which has no record.
    records = (found.read_text("direct_url.json") for found in distributions(name="trimtab"))
    return recorded_origin(next(filter(None, records), None))


def recorded_origin(direct_url_json: str | None) -> str:
    """From the installer's record (PEP 610)."""
    try:
        record = msgspec.json.decode(direct_url_json or "", type=_DirectUrl)
    except msgspec.DecodeError:
        raise ConfigError(f"the installer left no record of where Trimtab came from. {_CURE}") from None
    url = record.url.partition("#")[0]
    if record.vcs_info:
        url = f"{record.vcs_info.vcs}+{url}"
    revision = f"@{quote(record.vcs_info.commit_id)}" if record.vcs_info else ""
    return _checked(url) + revision + (f"#subdirectory={quote(record.subdirectory)}" if record.subdirectory else "")


def given_origin(source: str) -> str:
    """From a path or a URL."""
    return _checked(source if "://" in source else Path(source).expanduser().resolve().as_uri())


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise ConfigError(f"Trimtab's source is not a valid URL. {_CURE}") from None
    if parts.scheme == "file" and not (path := Path(unquote(parts.path))).exists():
        raise ConfigError(f"the project would depend on Trimtab at {path}, which is not there. {_CURE}")
    # Over ssh, the user is an account such as `git`. Anywhere else it may be a token.
    user = f"{parts.username}@" if parts.username and parts.scheme.endswith("ssh") else ""
    # pip 23, which comes with Python 3.11, refuses a git URL that has no host.
    host = parts.netloc.rpartition("@")[2] or "localhost" * (parts.scheme == "git+file")
    bare = f"{parts.scheme}://{user}{host}{parts.path}"
    return quote(bare + (f"#{parts.fragment}" if parts.fragment else ""), safe="%/:@+=#[]")
