"""A manager's `webhook_…` options, checked."""

from dataclasses import dataclass
from pathlib import Path

from trimtab.controller.webhooks.installation import Installation
from trimtab.kubeapi.errors import ConfigError

_SHORTEST_LIFETIME = 4.0  # certificates have whole seconds
_LONGEST_LIFETIME = 100 * 365 * 86400.0


@dataclass(frozen=True)
class WebhookOptions:
    bind_address: str
    cert_dir: str | Path | None
    cert_lifetime: float
    name: str
    namespace: str | None
    shutdown_delay: float

    def __post_init__(self) -> None:
        Installation(self.name, self.namespace or "default").checked()
        if not _SHORTEST_LIFETIME <= self.cert_lifetime <= _LONGEST_LIFETIME:
            raise ConfigError(f"--webhook-cert-lifetime must be from {_SHORTEST_LIFETIME:g} seconds to 100 years")
