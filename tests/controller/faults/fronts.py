"""Servers on loopback that stand before the real API server: one with its own certificate and tokens, and a proxy."""

import asyncio
import contextlib
import ipaddress
import re
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding
from yarl import URL

from trimtab.controller.testing.credentials import Identity, write_key


def old_style_identity(folder, *hosts):
    """A certificate and its authority with no key identifiers, as older clusters have."""
    folder.mkdir()
    identity = Identity(folder / "ca.crt", folder / "tls.crt", folder / "tls.key")
    ca_key, key, now = ec.generate_private_key(ec.SECP256R1()), write_key(identity.key_file), datetime.now(UTC)
    names = [x509.DNSName(h) if h.endswith(".test") else x509.IPAddress(ipaddress.ip_address(h)) for h in hosts]
    for path, subject, owner, extension in (
        (identity.ca_file, "CN=ca", ca_key, x509.BasicConstraints(True, None)),
        (identity.certificate_file, "CN=server", key, x509.SubjectAlternativeName(names)),
    ):
        issuer, name = x509.Name.from_rfc4514_string("CN=ca"), x509.Name.from_rfc4514_string(subject)
        serial, day = x509.random_serial_number(), timedelta(days=1)
        builder = x509.CertificateBuilder(issuer, name, owner.public_key(), serial, now - day, now + day)
        path.write_bytes(builder.add_extension(extension, False).sign(ca_key, SHA256()).public_bytes(Encoding.PEM))
    return identity


class _Relay:
    host, tls = "127.0.0.1", None

    async def __aenter__(self):
        self._tasks = set()
        self._server = await asyncio.start_server(self._accept, self.host, 0, ssl=self.tls)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, reader, writer):
        self._tasks.add(asyncio.create_task(self._serve(reader, writer)))

    async def _serve(self, reader, writer):
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            stack.callback(writer.transport.abort)
            far_reader, far_writer = await self.connect(reader, writer)
            stack.callback(far_writer.transport.abort)
            await asyncio.gather(_copy(reader, far_writer, self.rewrite), _copy(far_reader, writer, bytes))

    def rewrite(self, data):
        return data


async def _copy(reader, writer, rewrite):
    with contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(rewrite(data))
            await writer.drain()


class Front(_Relay):
    """Swaps each token that it `accepts` for the server's own. The server refuses the others itself."""

    def __init__(self, plane, identity, host="127.0.0.1", accepts=lambda token: True):
        self.host, self.accepts, self.refused, self._plane = host, accepts, [], plane
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.tls.load_cert_chain(identity.certificate_file, identity.key_file)

    async def connect(self, reader, writer):
        url = URL(self._plane.url)
        return await asyncio.open_connection(
            url.host, url.port, ssl=ssl.create_default_context(cafile=self._plane.ca_file)
        )

    def rewrite(self, data):
        def swap(match):
            if self.accepts(token := match[0].decode()):
                return self._plane.token.encode()
            self.refused.append(token)
            return match[0]

        return re.sub(rb"(?<=Authorization: Bearer )\S+", swap, data)


class RecordingProxy(_Relay):
    """Tunnels every CONNECT to one port on loopback, whatever it names."""

    def __init__(self, port):
        self.tunnels, self._to = [], port

    async def connect(self, reader, writer):
        self.tunnels.append((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return await asyncio.open_connection("127.0.0.1", self._to)


def mount_service_account(monkeypatch, folder, front, ca_file, namespace, token):
    """As the kubelet does: links into `..data`, which is itself a link."""
    folder.mkdir()
    (folder / "ca.crt").write_bytes(ca_file.read_bytes())
    (folder / "namespace").write_text(namespace)
    (folder / "token").symlink_to("..data/token")
    rotate_token(folder, token)
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("TRIMTAB_SERVICE_ACCOUNT_DIR", str(folder))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", front.host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(front.port))


def rotate_token(folder, token):
    (folder / f"..{token}").mkdir()
    (folder / f"..{token}" / "token").write_text(f"{token}\n")
    (folder / "..next").symlink_to(f"..{token}")
    (folder / "..next").replace(folder / "..data")
