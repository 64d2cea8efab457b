"""The README's operator, with a webhook that reads from the cache."""

from examples.widget import WidgetReconciler
from trimtab.controller import Admission, Webhook
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

__all__ = ["SourceWebhook", "WidgetReconciler"]


class SourceWebhook(Webhook[ConfigMap]):
    reads = (ConfigMap,)

    async def validate(self, config: ConfigMap, request: Admission[ConfigMap]) -> None:
        await request.get(ConfigMap, "source")
