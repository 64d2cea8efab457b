"""The server's side of TLS, with a certificate that can be changed while it listens."""

import codecs
import ssl
import tempfile

from trimtab.kubeapi.errors import ConfigError


class ServingCertificate:
    def __init__(self) -> None:
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.context.sni_callback = self._choose  # which is called also for a client that names no server
        self._current: ssl.SSLContext | None = None
        self._loaded = b""

    @property
    def is_loaded(self) -> bool:
        return self._current is not None

    def load(self, certificate: bytes, key: bytes) -> bool:
        """For new connections. It says whether that is a change, and raises SSLError if the two are no pair."""
        pem = b"\n".join(part.removeprefix(codecs.BOM_UTF8) for part in (certificate, key))
        if pem == self._loaded:
            return False
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            with tempfile.NamedTemporaryFile() as chain:  # the ssl module reads keys only from files
                chain.write(pem)
                chain.flush()
                context.load_cert_chain(chain.name, password="")
        except ssl.SSLError:
            raise
        except OSError:
            raise ConfigError(
                "the webhooks' certificate needs a temporary file: set TMPDIR to a writable folder"
            ) from None
        self._current, self._loaded = context, pem
        return True

    def _choose(self, connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, context: object) -> int | None:
        if self._current is None:
            return ssl.ALERT_DESCRIPTION_INTERNAL_ERROR
        connection.context = self._current
        return None
