"""Makes and reads an operator's own certificate authorities and serving certificate."""

import contextlib
import ipaddress
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_CLOCK_SKEW = timedelta(hours=1)
_UNREADABLE = (KeyError, TypeError, ValueError, UnsupportedAlgorithm, x509.ExtensionNotFound)


class Pair(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def hosts(self) -> set[str]:
        names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return {str(name.value) for name in names}

    def is_issued_by(self, authority: x509.Certificate) -> bool:
        with contextlib.suppress(ValueError, TypeError, InvalidSignature):
            self.certificate.verify_directly_issued_by(authority)
            return True
        return False


class Certificates(NamedTuple):
    """What the Secret holds."""

    authority: Pair  # the newest, which alone can still sign
    former: tuple[x509.Certificate, ...] = ()  # trusted until they expire
    serving: Pair | None = None

    @classmethod
    def read(cls, data: Mapping[str, bytes]) -> Self | None:
        """None unless it has a usable authority."""
        try:
            *former, newest = x509.load_pem_x509_certificates(data["ca.crt"])
            certificates = cls(_pair(newest, data["ca.key"]), tuple(former))
        except _UNREADABLE:
            return None
        with contextlib.suppress(*_UNREADABLE):
            serving = _pair(x509.load_pem_x509_certificate(data["tls.crt"]), data["tls.key"])
            if serving.hosts and any(map(serving.is_issued_by, (*former, newest))):
                return certificates._replace(serving=serving)
        return certificates

    @property
    def bundle(self) -> bytes:
        return b"".join(map(_certificate_pem, (*self.former, self.authority.certificate)))

    @property
    def data(self) -> dict[str, bytes]:
        data = {"ca.crt": self.bundle, "ca.key": _key_pem(self.authority.key)}
        if self.serving:
            data |= {"tls.crt": _certificate_pem(self.serving.certificate), "tls.key": _key_pem(self.serving.key)}
        return data


def new_authority(now: datetime, lifetime: timedelta) -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name(f"trimtab-webhooks-ca-{x509.random_serial_number() % 16**12:012x}")
    signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    builder = (
        _builder(name, name, key, now, now + lifetime)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
    )
    return Pair(builder.sign(key, SHA256()), key)


def issue(authority: Pair, hosts: Collection[str], now: datetime) -> Pair:
    """It expires with its authority."""
    key, issuer = ec.generate_private_key(ec.SECP256R1()), authority.certificate
    builder = (
        _builder(_name("trimtab-webhooks"), issuer.subject, key, now, issuer.not_valid_after_utc)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, sorted(hosts))), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key()), critical=False)
    )
    return Pair(builder.sign(authority.key, SHA256()), key)


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, now: datetime, until: datetime
) -> x509.CertificateBuilder:
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - _CLOCK_SKEW, until
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _pair(certificate: x509.Certificate, key_pem: bytes) -> Pair:
    key = serialization.load_pem_private_key(key_pem, None)
    if not isinstance(key, ec.EllipticCurvePrivateKey) or key.public_key() != certificate.public_key():
        raise ValueError("the key is not the certificate's")
    return Pair(certificate, key)


def _certificate_pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.PEM)


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
