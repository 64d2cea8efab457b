"""Throwaway keys, certificates and kubeconfigs for servers on loopback. It needs the `envtest` extra."""

import ipaddress
import os
from datetime import UTC, datetime, timedelta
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
    key = write_key(identity.key_file)

    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.serialization import Encoding
    from cryptography.x509.oid import ExtendedKeyUsageOID

    ca_key, ca_name, now = ec.generate_private_key(ec.SECP256R1()), f"trimtab-{name}-ca", datetime.now(UTC)

    def issue(path: Path, subject: str, public_key: ec.EllipticCurvePublicKey, *extensions: x509.ExtensionType) -> None:
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={ca_name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=public_key,
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(hours=1),
            not_valid_after=now + timedelta(days=365),
        )
        # Python 3.13 verifies strictly, and wants both identifiers.
        own_id = x509.SubjectKeyIdentifier.from_public_key(public_key)
        issuer_id = x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key())
        for extension in (own_id, issuer_id, *extensions):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        path.write_bytes(builder.sign(ca_key, SHA256()).public_bytes(Encoding.PEM))

    signs_certificates = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=True,
        crl_sign=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    hosts = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address(LOOPBACK))])
    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    issue(identity.ca_file, ca_name, ca_key.public_key(), x509.BasicConstraints(True, 0), signs_certificates)
    issue(identity.certificate_file, f"trimtab-{name}", key.public_key(), hosts, uses)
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
