"""Each kubeconfig is given to the real kubectl and to us, and a server on loopback notes what arrives."""

import asyncio
import base64
import concurrent.futures
import contextlib
import json
import ssl
import threading
import time
import types

import pytest
import trustme
import yaml
from aiohttp import web

from trimtab.controller.testing.assets import tool_path
from trimtab.kubeapi import ApiError, Client, ConfigError, Unreachable
from trimtab.kubeapi.auth.finding import find_credentials

V1 = "client.authentication.k8s.io/v1"
CA, STRANGER = trustme.CA(), trustme.CA()
ME = CA.issue_cert("me.test", common_name="me")


def encoded(blob):
    return base64.b64encode(blob.bytes()).decode()


def jwt(lifetime):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time() + lifetime)}).encode())
    return f"e30.{claims.decode().rstrip('=')}.c2ln"


class Site:
    """An API server that answers everybody, and an OIDC issuer whose refresh tokens work once."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "config"
        self.seen, self.spent, self.lifetime, self.wants_form = [], 0, 3600, False
        self.before_answer = types.SimpleNamespace(reached=asyncio.Event(), go=asyncio.Event())
        self.before_answer.go.set()

    async def handle(self, request):
        if request.path == "/.well-known/openid-configuration":
            return web.json_response({"token_endpoint": f"https://{self.https}/token"})
        if request.path == "/token":
            form = await request.post()
            if self.wants_form != (form.get("client_secret") == "hush"):
                return web.json_response({"error": "invalid_client"}, status=401)
            if form["refresh_token"] != f"refresh-{self.spent}":
                return web.json_response({"error": "invalid_grant"}, status=400)
            self.spent += 1
            self.before_answer.reached.set()
            await self.before_answer.go.wait()
            self.issued = jwt(self.lifetime)
            tokens = {"access_token": "-", "id_token": self.issued, "refresh_token": f"refresh-{self.spent}"}
            return web.json_response(tokens)
        names = ("authorization", "impersonate")
        headers = sorted((k.lower(), v) for k, v in request.headers.items() if k.lower().startswith(names))
        self.seen.append((headers, bool(request.transport.get_extra_info("peercert"))))
        return web.json_response({})

    def write(self, user, cluster=None, context=None):
        cluster = {"server": "https://HTTPS", "certificate-authority-data": encoded(CA.cert_pem)} | (cluster or {})
        config = {
            "current-context": "n",
            "contexts": [{"name": "n", "context": {"cluster": "n", "user": "n"} | (context or {})}],
            "clusters": [{"name": "n", "cluster": cluster}],
            "users": [{"name": "n", "user": user}],
            "preferences": {"colors": True},
        }
        self.file.write_text(json.dumps(config).replace("HTTPS", self.https).replace("PLAIN", self.plain))

    async def kubectl(self):
        self.seen = []
        flags = (f"--kubeconfig={self.file}", f"--cache-dir={self.folder}/cache", "get", "--raw=/version")
        child = await asyncio.create_subprocess_exec(tool_path("kubectl"), *flags, stdin=asyncio.subprocess.DEVNULL)
        await child.wait()
        return self.seen

    async def trimtab(self):
        self.seen = []
        with contextlib.suppress(ApiError, ConfigError, Unreachable):
            async with Client.from_kubeconfig(self.file) as client:
                await client.request("GET", "/version")
        return self.seen


@pytest.fixture
async def site(tmp_path):
    site, tls = Site(tmp_path), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    CA.issue_cert("127.0.0.1", "api.test").configure_cert(tls)
    CA.configure_trust(tls)
    tls.verify_mode = ssl.CERT_OPTIONAL
    (tmp_path / "token").write_text("from-file\n")
    CA.cert_pem.write_to_path(tmp_path / "ca.crt")
    ME.private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    runner = web.ServerRunner(web.Server(site.handle))
    await runner.setup()
    for name, context in (("https", tls), ("plain", None)):
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        setattr(site, name, f"127.0.0.1:{runner.addresses[-1][1]}")
    yield site
    await runner.cleanup()


def plugin(status=None, answers=V1, **fields):
    answer = json.dumps({"apiVersion": answers, "kind": "ExecCredential", "status": status or {"token": "issued"}})
    script = 'printf %s "$KUBERNETES_EXEC_INFO" > "${TOLD:-/dev/null}"; printf %s "$0"'
    return {
        "exec": {"apiVersion": V1, "command": "sh", "args": ["-c", script, answer], "interactiveMode": "Never"} | fields
    }


def oidc(**changes):
    config = {"idp-issuer-url": "https://HTTPS", "idp-certificate-authority-data": encoded(CA.cert_pem)}
    config |= {"client-id": "kube", "client-secret": "hush", "id-token": jwt(-60), "refresh-token": "refresh-0"}
    return {"auth-provider": {"name": "oidc", "config": config | {k.replace("_", "-"): v for k, v in changes.items()}}}


TOKEN, FILES = {"token": "t"}, {"client-certificate": "me.pem", "client-key": "me.pem"}
NO_CA = {"certificate-authority-data": None}
PAIR = {"clientCertificateData": ME.cert_chain_pems[0].bytes().decode()}
PAIR["clientKeyData"] = ME.private_key_pem.bytes().decode()

# The user, the cluster, the context, and whether a request is made.
CASES = {
    "token": (TOKEN, {}, {}, True),
    "token file first": (TOKEN | {"tokenFile": "token"}, {}, {}, True),
    "token file missing": ({"tokenFile": "nowhere"}, {}, {}, False),
    "password": ({"username": "u", "password": "p"}, {}, {}, True),
    "name alone": ({"username": "u"}, {}, {}, True),
    "token and password": (TOKEN | {"username": "u", "password": "p"}, {}, {}, False),
    "token file and password": ({"tokenFile": "token", "username": "u", "password": "p"}, {}, {}, False),
    "certificate": (FILES, {}, {}, True),
    "certificate and token": (FILES | TOKEN, {}, {}, True),
    "certificate twice": (FILES | {"client-certificate-data": encoded(ME.cert_chain_pems[0])}, {}, {}, False),
    "certificate alone": ({"client-certificate": "me.pem"} | TOKEN, {}, {}, False),
    "key alone": ({"client-key": "me.pem"} | TOKEN, {}, {}, True),
    "nobody": ({}, {}, {}, False),
    "unknown user": (TOKEN, {}, {"user": "other"}, False),
    "as": (TOKEN | {"as": "j", "as-uid": "1", "as-groups": ["x"], "as-user-extra": {"a/b": ["c"]}}, {}, {}, True),
    "groups without as": (TOKEN | {"as-groups": ["x"]}, {}, {}, False),
    "http": (TOKEN | {"as": "j"}, {"server": "http://PLAIN"}, {}, True),
    "http and a plug-in": (plugin(), {"server": "http://PLAIN"}, {}, True),
    "http and no user": (TOKEN, {"server": "http://PLAIN"}, {"user": ""}, True),
    "no scheme": (TOKEN, {"server": "PLAIN"}, {}, True),
    "authority in a file": (TOKEN, NO_CA | {"certificate-authority": "ca.crt"}, {}, True),
    "authority twice": (TOKEN, {"certificate-authority": "ca.crt"}, {}, False),
    "other authority": (TOKEN, {"certificate-authority-data": encoded(STRANGER.cert_pem)}, {}, False),
    "insecure": (TOKEN, NO_CA | {"insecure-skip-tls-verify": True}, {}, True),
    "insecure and authority": (TOKEN, {"insecure-skip-tls-verify": True}, {}, False),
    "server name": (TOKEN, {"tls-server-name": "api.test"}, {}, True),
    "other server name": (TOKEN, {"tls-server-name": "other.test"}, {}, False),
    "plug-in": (plugin(), {}, {}, True),
    "plug-in's certificate": (plugin(PAIR), {}, {}, True),
    "plug-in's half pair": (plugin({"token": "t", "clientKeyData": PAIR["clientKeyData"]}), {}, {}, False),
    "plug-in and token": (plugin() | TOKEN, {}, {}, True),
    "plug-in and certificate": (plugin() | FILES, {}, {}, True),
    "plug-in in another version": (plugin(answers=V1 + "beta1"), {}, {}, False),
    "plug-in too old": (plugin(answers=V1 + "alpha1", apiVersion=V1 + "alpha1"), {}, {}, False),
    "plug-in needs a terminal": (plugin(interactiveMode="Always"), {}, {}, False),
    "plug-in and provider": (plugin() | oidc(), {}, {}, False),
    "gcp": ({"auth-provider": {"name": "gcp", "config": {"access-token": "t"}}}, {}, {}, False),
    "oidc": (oidc(id_token=jwt(86400)), {}, {}, True),
    "oidc and token": (oidc(id_token=jwt(86400)) | TOKEN, {}, {}, True),
    "oidc with no JWT": (oidc(id_token="t"), {}, {}, False),
    "oidc spent": (oidc(refresh_token="other"), {}, {}, False),
    "oidc issuer not trusted": (oidc(idp_certificate_authority_data=""), {}, {}, False),
}


@pytest.mark.parametrize("case", CASES)
async def test_the_server_gets_what_kubectl_sends(site, case):
    *parts, is_sent = CASES[case]
    site.write(*parts)
    theirs = await site.kubectl()
    assert (await site.trimtab(), bool(theirs), site.spent) == (theirs, is_sent, 0)


async def test_a_plug_in_is_told_what_kubectl_tells_it(site):
    told, settings = site.folder / "told", [{"name": "client.authentication.k8s.io/exec", "extension": {"a": [1]}}]
    cluster = {"tls-server-name": "api.test", "disable-compression": True, "extensions": settings}
    site.write(plugin(provideClusterInfo=True, env=[{"name": "TOLD", "value": str(told)}]), cluster)
    await site.kubectl()
    theirs = json.loads(told.read_text())
    told.unlink()
    await site.trimtab()
    assert json.loads(told.read_text()) == theirs


@pytest.mark.parametrize("wants_form", [False, True])
async def test_a_refresh_leaves_kubectl_logged_in_and_the_rest_of_the_file_alone(site, wants_form):
    site.wants_form = wants_form
    site.write(oidc())
    site.file.chmod(0o640)
    real = site.file.rename(site.folder / "real")
    site.file.symlink_to(real)
    expected = json.loads(real.read_text())
    assert await site.trimtab() == await site.kubectl() == [([("authorization", f"Bearer {site.issued}")], False)]
    expected["users"][0]["user"]["auth-provider"]["config"] |= {"id-token": site.issued, "refresh-token": "refresh-1"}
    assert (yaml.safe_load(real.read_text()), real.stat().st_mode & 0o777, site.spent) == (expected, 0o640, 1)
    assert site.file.is_symlink()


async def test_clients_share_one_refresh_though_the_default_thread_pool_is_full(site):
    site.write(oidc(idp_issuer_url="https://HTTPS/"))
    loop, release = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(concurrent.futures.ThreadPoolExecutor(1))
    loop.run_in_executor(None, release.wait)
    try:
        found = await asyncio.gather(*(find_credentials(site.file, None)() for _ in range(4)))
    finally:
        release.set()
    assert (len({credentials.headers for credentials in found}), site.spent) == (1, 1)


async def test_a_refresh_that_is_cancelled_still_saves_the_next_token(site):
    site.write(oidc())
    site.before_answer.go.clear()
    loading = asyncio.ensure_future(find_credentials(site.file, None)())
    await site.before_answer.reached.wait()
    loading.cancel()
    site.before_answer.go.set()
    assert (len(await site.trimtab()), site.spent) == (1, 1)


async def test_tokens_that_cannot_be_saved_are_still_used(site, monkeypatch):
    def refuse(*_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("trimtab.kubeapi.auth.saving._replace", refuse)
    site.lifetime = 1
    site.write(oidc())
    load = find_credentials(site.file, None)
    for _ in range(3):
        assert (await load()).headers == (("Authorization", f"Bearer {site.issued}"),)
    assert site.spent == 3
