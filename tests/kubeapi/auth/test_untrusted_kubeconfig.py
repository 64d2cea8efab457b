"""A kubeconfig that someone else wrote. Nothing here connects."""

import base64
import codecs
import json
import ssl

import pytest
import yaml

from trimtab.controller.testing.credentials import write_identity
from trimtab.kubeapi import ConfigError, context_names
from trimtab.kubeapi.auth.untrusted_kubeconfig import untrusted_credentials

SECRET = "hunter2"


def config(cluster=None, user=None, **rest):
    """With a second context that is refused, and harmless for as long as it is not chosen."""
    content = {
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": {"server": "https://a.test"} | (cluster or {})}],
        "users": [{"name": "a", "user": {"token": SECRET} | (user or {})}, {"name": "b", "user": {"exec": {}}}],
        "contexts": [{"name": name, "context": {"cluster": "a", "user": name}} for name in "ab"],
    }
    return yaml.safe_dump(content | rest).encode()


@pytest.mark.parametrize(
    "data",
    [
        config(),
        codecs.BOM_UTF8 + config().replace(b"\n", b"\r\n"),
        json.dumps(yaml.safe_load(config())).encode(),
        config({"insecure-skip-tls-verify": False, "proxy-url": "", "extensions": []}, {"exec": None}),
        config(user={"username": "u", "password": "p"}),
    ],
    ids=["clean", "bom-crlf", "json", "unset", "ignored"],
)
def test_what_is_accepted(data):
    found = untrusted_credentials(data)
    assert (found.server, found.headers) == ("https://a.test", (("Authorization", f"Bearer {SECRET}"),))
    assert (found.tls.verify_mode, found.tls.check_hostname) == (ssl.CERT_REQUIRED, True)


def test_inline_certificates_are_used(tmp_path):
    ca, certificate, key = (base64.b64encode(file.read_bytes()).decode() for file in write_identity(tmp_path, "me"))
    cluster = {"certificate-authority-data": ca, "tls-server-name": "b.test"}
    found = untrusted_credentials(
        config(cluster, {"token": None, "client-certificate-data": certificate, "client-key-data": key})
    )
    assert (found.headers, found.server_name, len(found.tls.get_ca_certs())) == ((), "b.test", 1)


def test_the_named_context_goes_before_the_current_one():
    assert untrusted_credentials(config(**{"current-context": "b"}), "a").server == "https://a.test"
    with pytest.raises(ConfigError, match="uses exec"):
        untrusted_credentials(config(), "b")


def test_a_context_that_it_lacks_is_refused():
    assert context_names(config()) == ["a", "b"]
    with pytest.raises(ConfigError, match="has no context 'staging'"):
        untrusted_credentials(config(), "staging")


def test_impersonation_is_honoured():
    found = untrusted_credentials(config(user={"as": "jo", "as-groups": ["x"]}))
    assert found.headers[1:] == (("Impersonate-User", "jo"), ("Impersonate-Group", "x"))


SERVERS = [
    "http://%s.test",
    "%s.test:6443",
    "file:///%s",
    "https://jo:%s@a.test",
    "https://a.test?%s",
    "https://a.test:%s",
]
SERVERS += ["https://%s..test", "https://%s" + "x" * 64 + ".test", "https://%s .test"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        *[(config(user={field: {"name": SECRET}}), f"uses {field},") for field in ("exec", "auth-provider")],
        *[
            (config(user={field: SECRET}), f"uses {field},")
            for field in ("tokenFile", "client-certificate", "client-key")
        ],
        *[(config({field: SECRET}), f"uses {field},") for field in ("certificate-authority", "proxy-url")],
        *[(config({"insecure-skip-tls-verify": value}), "uses insecure-skip") for value in (True, "true")],
        *[(config({"server": server % SECRET}), "server is not an https URL") for server in SERVERS],
        *[(config({"tls-server-name": name}), "tls-server-name") for name in (f".{SECRET}", f"{SECRET}\0", [SECRET])],
        (config({"certificate-authority-data": "!!!"}), "certificate-authority-data is not base64"),
        (config({"certificate-authority-data": f"{SECRET}A"}), "not a PEM certificate"),
        (config(user={"token": " ", "username": "u", "password": SECRET}), "needs a token"),
        (config(user={"token": None, "client-key-data": f"{SECRET}A"}), "needs a token"),
        (config(user={"token": f"{SECRET}\r\nX: y"}), "the token has characters"),
        (config(user={"token": {SECRET: 1}}), r"\$\.token"),
        (config(**{"current-context": SECRET}), "current-context"),
        (config(contexts=SECRET), "each of its contexts"),
        (config(clusters=[SECRET, {"name": "a", "cluster": SECRET}]), "each of its clusters"),
        (b"", "current-context"),
        (config(user={"as-groups": [SECRET]}), "without `as`"),
        (config(user={"as": " "}), "`as` is blank"),
        (f"a: !!python/name:{SECRET} x".encode(), "tag is not supported"),
        (b"a: [" + b"1," * 20_000 + b"]", "more than 20000 keys and values"),
        (b"a: " + b"[" * 1000, "nesting"),
        (config() + b"#" * 2**20, "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_field_and_no_value(data, message):
    with pytest.raises(ConfigError, match=message) as raised:
        untrusted_credentials(data)
    assert SECRET not in str(raised.value)
