"""A certificate that someone else issues and renews, such as cert-manager, in a folder."""

import asyncio
import ssl
from pathlib import Path

from trimtab.controller.parts import Part
from trimtab.controller.webhooks.certificates.tls import ServingCertificate
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log

_POLL = 1.0  # a kubelet swaps a symbolic link, of which a watch on the files would hear nothing


class CertificateFiles(Part):
    name = "webhook certificate"

    def __init__(self, folder: Path, served: ServingCertificate) -> None:
        self._folder, self._served = folder, served

    async def start(self) -> None:
        self._load()

    async def run(self) -> None:
        problem = ""
        while True:
            await asyncio.sleep(_POLL)
            try:
                if self._load():
                    Log().info("Serving a new webhook certificate", folder=str(self._folder))
                problem = ""
            except ConfigError as error:
                if problem != (problem := str(error)):
                    Log().warning("Keeping the last webhook certificate", error=problem)

    def _load(self) -> bool:
        try:
            return self._served.load((self._folder / "tls.crt").read_bytes(), (self._folder / "tls.key").read_bytes())
        except ssl.SSLError:
            problem = f"tls.crt and tls.key in {self._folder} are no matching PEM pair. Replace them"
        except OSError as error:
            problem = f"cannot read {error.filename}: {error.strerror}. Mount a Secret with tls.crt and tls.key there"
        raise ConfigError(f"--webhook-cert-dir: {problem}")
