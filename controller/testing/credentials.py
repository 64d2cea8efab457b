"""Throwaway keys, certificates and kubeconfigs for servers on loopback. It needs the `envtest` extra."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import yaml

from trimtab.controller.testing.assets import require_extra

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

LOOPBACK = "127.0.0.1"


class Identity(NamedTuple):
    """The files of a certificate for loopback, good for a server and for a client, and of its own authority."""

    ca_file: Path
    certificate_file: Path
    key_file: Path


def write_key(path: Path) -> "EllipticCurvePrivateKey":
    require_extra("cryptography")
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    _write_private(path, key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
    return key


def write_identity(folder: Path, name: str) -> Identity:
    identity = Identity(folder / f"{name}-ca.crt", folder / f"{name}.crt", folder / f"{name}.key")
    require_extra("trustme")
    import trustme

    authority = trustme.CA(organization_name=f"trimtab-{name}-ca")
    issued = authority.issue_cert("localhost", LOOPBACK, common_name=f"trimtab-{name}")
    identity.ca_file.write_bytes(authority.cert_pem.bytes())
    identity.certificate_file.write_bytes(issued.cert_chain_pems[0].bytes())
    _write_private(identity.key_file, issued.private_key_pem.bytes())
    return identity


def write_kubeconfig(path: Path, *, url: str, ca_file: Path, token: str) -> Path:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "trimtab",
        "clusters": [{"name": "trimtab", "cluster": {"server": url, "certificate-authority": str(ca_file.absolute())}}],
        "users": [{"name": "trimtab", "user": {"token": token}}],
        "contexts": [{"name": "trimtab", "context": {"cluster": "trimtab", "user": "trimtab"}}],
    }
    _write_private(path, yaml.safe_dump(config).encode())
    return path


def _write_private(path: Path, content: bytes) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
