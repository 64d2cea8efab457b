"""Where an operator's webhooks are installed, and what their objects are called there."""

import re
from typing import Any, NamedTuple, Self

from yarl import URL

from trimtab.controller.observe.addresses import DEFAULT_WEBHOOK_NAME
from trimtab.kubeapi.errors import ConfigError

CONVERT_PATH = "/convert"
SERVICE_PORT = 443

_SERVICE_NAME = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class Installation(NamedTuple):
    name: str = DEFAULT_WEBHOOK_NAME  # of the Service and of the Secret
    namespace: str = "default"
    url: str = ""  # in place of the Service, for an operator outside the cluster

    @property
    def configuration_name(self) -> str:
        """Configurations are cluster-scoped, so the name says whose they are."""
        return f"{self.name}.{self.namespace}"

    @property
    def service_host(self) -> str:
        """The name for which the API server wants the Service's certificate."""
        return f"{self.name}.{self.namespace}.svc"

    def client_config(self, path: str) -> dict[str, Any]:
        if self.url:
            return {"url": self.url.rstrip("/") + path}
        return {"service": {"name": self.name, "namespace": self.namespace, "path": path, "port": SERVICE_PORT}}

    @staticmethod
    def is_namespace(name: str) -> bool:
        return bool(_NAMESPACE.fullmatch(name))

    def checked(self) -> Self:
        for flag, value, pattern in (("name", self.name, _SERVICE_NAME), ("namespace", self.namespace, _NAMESPACE)):
            if not pattern.fullmatch(value):
                raise ConfigError(
                    f"--webhook-{flag} {value[:80]!r} is not a valid name: "
                    "use at most 63 lower-case letters, digits and '-', and begin with a letter"
                )
        if self.url and not _is_origin(self.url):
            raise ConfigError("--webhook-url must be https://HOST or https://HOST:PORT, with nothing after that")
        return self


def _is_origin(text: str) -> bool:
    try:
        url = URL(text)
    except ValueError:
        return False
    extras = (url.user, url.password, url.query_string, url.fragment, url.path.strip("/"))
    return url.scheme == "https" and bool(url.host) and not any(extras)
