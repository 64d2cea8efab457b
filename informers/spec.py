"""What an informer watches."""

from typing import NamedTuple

from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Projection


class WatchSpec(NamedTuple):
    """What is watched. Readers with equal specs share one informer."""

    kind: str
    api_versions: tuple[str, ...]  # the first that is served is used
    namespaced: bool = True
    namespace: str = ""
    selector: Selector = Selector()
    projection: Projection = Projection()
    name: str = ""

    @property
    def group(self) -> str:
        return self.api_versions[0].rpartition("/")[0]

    def __str__(self) -> str:
        parts = {
            f"{self.kind}.{self.group}".rstrip("."): True,
            self.name: self.name,
            f"in {self.namespace}": self.namespace,
            f"with {self.selector}": self.selector,
            "(metadata)": self.projection.metadata_only,
            "(managedFields)": self.projection.managed_fields,
        }
        return " ".join(text for text, applies in parts.items() if applies)
