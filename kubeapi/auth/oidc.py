"""The `oidc` auth-provider: an ID token from the kubeconfig, refreshed at its issuer when it runs out.

A refresh token often works only once, so its successor is saved where kubectl will look for it.
"""

import asyncio
import base64
import concurrent.futures
import ssl
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import aiohttp
import msgspec

from trimtab.kubeapi.auth.addresses import proxy_from_environment
from trimtab.kubeapi.auth.credentials import inline_data, tls_context
from trimtab.kubeapi.auth.kubeconfig import Entry, Kubeconfig, User
from trimtab.kubeapi.auth.saving import save_provider_settings, turn_to_refresh
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log

MARGIN = 10.0  # as for kubectl, a token with less time left is refreshed
_TIMEOUT = 15.0
_MAX_ANSWER = 2**20
_OAUTH_ERRORS = ("invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "invalid_scope")


class _Claims(msgspec.Struct):
    exp: float = 0


class OidcLogin:
    def __init__(self) -> None:
        # Tokens that could not be saved, by the spent refresh token that the file still has.
        self._unsaved: dict[str, dict[str, str]] = {}

    async def id_token(self, user: Entry) -> tuple[str, float]:
        """With the seconds that it has left."""
        token = self._settings(user).get("id-token", "")
        if _lifetime(token) <= MARGIN:
            # On a thread and a loop of its own, nothing can cancel it between spending a refresh token and saving the
            # next one, and looking up the issuer's name does not wait for the default thread pool.
            thread = concurrent.futures.ThreadPoolExecutor(1, "oidc")
            try:
                token = await asyncio.wrap_future(thread.submit(self._refresh, user))
            finally:
                thread.shutdown(wait=False)
        return token, _lifetime(token)

    def _settings(self, user: Entry) -> dict[str, str]:
        settings = _written_settings(user)
        return settings | self._unsaved.get(settings.get("refresh-token", ""), {})

    def _refresh(self, user: Entry) -> str:
        with turn_to_refresh(user.file):
            user = Kubeconfig([(user.file, user.file.read_bytes())], show_names=True).entry("user", user.name)
            settings = self._settings(user)
            if _lifetime(token := settings.get("id-token", "")) > MARGIN:
                return token  # someone else was quicker
            if not settings.get("refresh-token"):
                raise ConfigError("its OIDC user has no valid id-token, and no refresh-token. Log in again")
            tokens = asyncio.run(_exchange(settings, _issuers_tls(settings)))
            try:
                save_provider_settings(user.file, user.name, tokens)
                self._unsaved = {}
            except (OSError, ConfigError) as error:
                self._unsaved = {_written_settings(user)["refresh-token"]: tokens}
                Log().warning(
                    "Cannot save the refreshed OIDC tokens, so kubectl may have to log in again",
                    kubeconfig=str(user.file),
                    error=getattr(error, "strerror", None) or str(error),
                )
        if not tokens.get("id-token"):
            raise ConfigError("its OIDC issuer gave no ID token. Log in again, with the scope openid")
        return tokens["id-token"]


def _written_settings(user: Entry) -> dict[str, str]:
    provider = user.read(User).auth_provider
    settings = {name: value for name, value in ((provider and provider.config) or {}).items() if value}
    for name in ("idp-issuer-url", "client-id"):
        if name not in settings:
            raise ConfigError(f"its OIDC auth-provider has no {name}. Add it")
    return settings


def _lifetime(token: str) -> float:
    if not token:
        return 0
    try:
        _, claims, _ = token.split(".")
        return msgspec.json.decode(base64.urlsafe_b64decode(claims + "=="), type=_Claims).exp - time.time()
    except (ValueError, msgspec.DecodeError):
        raise ConfigError("its OIDC id-token is not a JWT. Log in again") from None


def _issuers_tls(settings: Mapping[str, str]) -> ssl.SSLContext:
    ca = inline_data(settings.get("idp-certificate-authority-data", ""), "idp-certificate-authority-data")
    if not ca and (name := settings.get("idp-certificate-authority")):
        ca = Path(name).read_bytes()  # unlike other paths, kubectl takes this one from the working directory
    return tls_context(ca, None, None)


async def _exchange(settings: Mapping[str, str], tls: ssl.SSLContext) -> dict[str, str]:
    """The settings to save. The exceptions of aiohttp can quote a URL or a header, so their text is not passed on."""
    try:
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls), timeout=aiohttp.ClientTimeout(total=_TIMEOUT)
        ) as session:
            discovery = settings["idp-issuer-url"].removesuffix("/") + "/.well-known/openid-configuration"
            status, described = await _ask(session, "GET", discovery)
            if status != 200 or not (endpoint := described.get("token_endpoint")):
                raise ConfigError(f"its OIDC issuer names no token endpoint (HTTP {status}). Check idp-issuer-url")
            answer = await _redeem(session, endpoint, settings)
    except aiohttp.ClientConnectorCertificateError:
        raise ConfigError("its OIDC issuer's certificate is not trusted. Set idp-certificate-authority") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise ConfigError(f"its OIDC issuer does not answer ({type(error).__name__}). Check idp-issuer-url") from None
    refresh_token = answer.get("refresh_token") or settings["refresh-token"]
    return {"id-token": answer.get("id_token", ""), "refresh-token": refresh_token}


async def _redeem(session: aiohttp.ClientSession, endpoint: str, settings: Mapping[str, str]) -> dict[str, str]:
    """Issuers differ in where they want the client's name and secret. Like kubectl, try the header, then the form."""
    form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    name, secret = settings["client-id"], settings.get("client-secret", "")
    login = {"Authorization": "Basic " + base64.b64encode(f"{quote_plus(name)}:{quote_plus(secret)}".encode()).decode()}
    status, answer = await _ask(session, "POST", endpoint, data=form, headers=login)
    if status != 200:
        form |= {"client_id": name} | ({"client_secret": secret} if secret else {})
        status, answer = await _ask(session, "POST", endpoint, data=form)
    if status != 200:
        cause = answer["error"] if answer.get("error") in _OAUTH_ERRORS else f"HTTP {status}"
        raise ConfigError(f"its OIDC issuer refused the refresh-token ({cause}). Log in again")
    return answer


async def _ask(session: aiohttp.ClientSession, method: str, url: str, **options: Any) -> tuple[int, dict[str, str]]:
    """The status, and the text fields of a JSON answer. A request that holds a token follows no redirect."""
    proxy = proxy_from_environment(url)
    async with session.request(method, url, proxy=proxy, allow_redirects=method == "GET", **options) as response:
        body = bytearray()
        while len(body) <= _MAX_ANSWER and (chunk := await response.content.readany()):
            body += chunk
    try:
        fields = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, ValueError, RecursionError):
        fields = {}
    return response.status, {name: value for name, value in fields.items() if isinstance(value, str)}
