"""Loading a kubeconfig. Nothing here connects."""

import base64
import codecs
import json
import math
import os
import ssl
import sys
import tempfile

import pytest
import yaml

from trimtab.controller.testing.credentials import write_identity
from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.auth.finding import find_credentials

SECRET = "hunter2"


def config(name="a", *, cluster=None, user=None, context=None):
    return {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.test"} | (cluster or {})}],
        "users": [{"name": name, "user": {"token": SECRET} if user is None else user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name} | (context or {})}],
    }


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else yaml.safe_dump(content).encode())
    return path


async def load(tmp_path, content, context=None):
    return await find_credentials(save(tmp_path / "config", content), context)()


def plugin(code, **fields):
    return {
        "exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": sys.executable,
            "args": ["-Sc", code],
            **fields,
        }
    }


CLEAN = yaml.safe_dump(config(context={"namespace": "team"})).encode()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        codecs.BOM_UTF8 + CLEAN,
        b"# mine\n---\n" + CLEAN + b"preferences: {}\n---\n",
        json.dumps(yaml.safe_load(CLEAN), indent="\t").encode(),
        codecs.BOM_UTF8 + json.dumps(yaml.safe_load(CLEAN), indent=1).replace("\n", "\r\n").encode(),
    ],
    ids=["clean", "crlf", "bom", "comments", "json", "json-bom-crlf"],
)
async def test_a_file_as_people_save_it(tmp_path, content):
    found = await load(tmp_path, content)
    assert (found.server, found.namespace) == ("https://a.test", "team")
    assert found.headers == (("Authorization", f"Bearer {SECRET}"),)
    assert SECRET not in repr(found)


async def test_the_first_file_wins_and_paths_start_from_their_own_file(tmp_path, monkeypatch):
    first = config("a", context={"user": "b"})
    second = config("b", user={"tokenFile": "token", "client-certificate": "me.crt", "client-key": "me.key"})
    second["clusters"] += config("a", cluster={"server": "https://wrong.test"})["clusters"]
    files = [tmp_path / "missing", save(tmp_path / "one/config", first), save(tmp_path / "two/config", second)]
    save(tmp_path / "two/token", b"from-file\r\n")
    write_identity(tmp_path / "two", "me")
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    found = await find_credentials(None, None)()
    assert (found.server, found.headers) == ("https://a.test", (("Authorization", "Bearer from-file"),))
    assert (await find_credentials(None, "b")()).server == "https://b.test"


@pytest.mark.parametrize(
    ("user", "headers"),
    [
        ({"token": "t", "exec": None, "tokenFile": ""}, [("Authorization", "Bearer t")]),
        ({"username": "u", "password": "p"}, [("Authorization", "Basic dTpw")]),
        (
            {"token": "t", "as": "jo", "as-uid": "1", "as-groups": ["x", "z"], "as-user-extra": {"a.test/b": ["c"]}},
            [
                ("Authorization", "Bearer t"),
                ("Impersonate-User", "jo"),
                ("Impersonate-Uid", "1"),
                ("Impersonate-Group", "x"),
                ("Impersonate-Group", "z"),
                ("Impersonate-Extra-a.test%2Fb", "c"),
            ],
        ),
    ],
)
async def test_the_headers_of_a_user(tmp_path, user, headers):
    assert list((await load(tmp_path, config(user=user))).headers) == headers


async def test_inline_keys_leave_no_file_and_verification_is_on_unless_turned_off(tmp_path, monkeypatch):
    ca, certificate, key = (base64.encodebytes(file.read_bytes()).decode() for file in write_identity(tmp_path, "me"))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    user = {"client-certificate-data": certificate, "client-key-data": key}
    tls = (await load(tmp_path, config(cluster={"certificate-authority-data": ca}, user=user))).tls
    assert (tls.verify_mode, len(tls.get_ca_certs()), list(scratch.iterdir())) == (ssl.CERT_REQUIRED, 1, [])
    assert (await load(tmp_path, config(cluster={"insecure-skip-tls-verify": True}))).tls.verify_mode == ssl.CERT_NONE


async def test_a_plug_in_gets_its_environment_and_the_cluster(tmp_path):
    code = (
        "import json, os; spec = json.loads(os.environ['KUBERNETES_EXEC_INFO'])['spec'];"
        "print(json.dumps({'status': {'token': os.environ['WHO'] + spec['cluster']['server']}}))"
    )
    user = plugin(code, env=[{"name": "WHO", "value": "jo@"}], provideClusterInfo=True)
    found = await load(tmp_path, config(user=user))
    assert (found.headers, found.reload_at) == ((("Authorization", "Bearer jo@https://a.test"),), math.inf)


async def test_a_reload_does_not_move_to_another_cluster(tmp_path):
    source = find_credentials(save(tmp_path / "config", config()), None)
    await source()
    save(tmp_path / "config", config(user={"token": "new"}) | {"current-context": "b"})
    assert (await source()).headers == (("Authorization", "Bearer new"),)
    save(tmp_path / "config", config(cluster={"server": "https://b.test"}))
    with pytest.raises(ConfigError, match="another server"):
        await source()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no current-context. Pass --context with one of: (none)"),
        (config() | {"current-context": "b"}, "no context b. Pass --context with one of: a"),
        (config(context={"cluster": "b"}), "no cluster b"),
        (config(context={"user": "b"}), "no user b"),
        (SECRET.encode(), "not a valid kubeconfig"),
        (config() | {"users": [SECRET]}, "not a valid kubeconfig"),
        (f'users:\n- user: {{token: "{SECRET}\n'.encode(), "line 2"),
        (config(user={"token": [SECRET]}), "$.token"),
        (config(user={"token": f"{SECRET}\nX: y"}), "the token has characters"),
        (config(user={"tokenFile": "nowhere"}), "nowhere: No such file"),
        (config(user={"token": "t", "as": f"{SECRET}\nX: y"}), "control character"),
        (
            config(user={"client-certificate-data": "AAAA", "client-key-data": f"{SECRET}!"}),
            "client-key-data is not base64",
        ),
        (config(user={"client-certificate-data": "AAAA", "client-key-data": f"{SECRET}A"}), "no matching PEM pair"),
        (
            config(user={"auth-provider": {"name": "oidc", "config": {"id-token": SECRET}}}),
            "has no idp-issuer-url",
        ),
        (config(user=plugin(f"print('{SECRET}')")), "printed no ExecCredential"),
        (config(user=plugin(f"print('{SECRET}'); raise SystemExit(3)")), "exited with 3"),
        (config(user=plugin("print('{\"status\": {}}')")), "neither a token nor a certificate"),
        (config(user=plugin(SECRET, command="./nowhere")), "cannot be started"),
        (config(cluster={"server": f"https://jo:{SECRET}@a.test"}), "without a password"),
        (config(user={"tokn": SECRET}), "user a has no credentials"),
        (config(user={"auth-provider": {"name": "gcp"}}), "use an exec plug-in"),
        (config(user=plugin("", command="./nowhere", installHint="Get it\nfrom us")), "Get it from us"),
        (config(user={"token": SECRET, "username": "u"}), "both token and username"),
        (config(cluster={"server": None}), "server is not"),
        (config(cluster={"proxy-url": f"socks5://jo:{SECRET}@p.test"}), "proxy-url is not an http"),
        (config(cluster={"certificate-authority": "nowhere"}), "nowhere: No such file"),
        (config(cluster={"certificate-authority-data": "////"}), "not a PEM certificate"),
        (config(cluster={"insecure-skip-tls-verify": "false"}), "$.insecure-skip-tls-verify"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_kubeconfig_gets_one_line_with_no_credential(tmp_path, content, message):
    with pytest.raises(ConfigError) as raised:
        await load(tmp_path, content)
    text = str(raised.value)
    assert message in text
    assert str(tmp_path / "config") in text
    assert (SECRET in text, "\n" in text, raised.value.__suppress_context__) == (False, False, True)


async def test_a_pod_without_its_token_is_told_the_cure(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBECONFIG", raising=False)
    monkeypatch.setenv("TRIMTAB_SERVICE_ACCOUNT_DIR", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "a.test")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    with pytest.raises(ConfigError, match="automountServiceAccountToken"):
        await find_credentials(None, None)()
