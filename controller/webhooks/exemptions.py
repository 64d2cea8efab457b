"""The writes that no webhook sees, since refusing them would keep an object from ever going away."""

from collections.abc import Collection

from trimtab.controller.access.reconciler_access import CLAIM_PREFIX
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.patches import same_json

_BOOKKEEPING = ("finalizers", "managedFields", "resourceVersion", "generation")
_GARBAGE_COLLECTORS = ("system:serviceaccount:kube-system:generic-garbage-collector", "system:kube-controller-manager")


def is_exempt(old: Json, new: Json, username: str, own_finalizers: Collection[str]) -> bool:
    """Whether the update only removes finalizers, adds this operator's own, or is the garbage collector's orphaning."""
    was, now = old.get("metadata") or {}, new.get("metadata") or {}
    had, has = set(was.get("finalizers") or ()), set(now.get("finalizers") or ())
    orphans = username in _GARBAGE_COLLECTORS and was.get("ownerReferences") != now.get("ownerReferences")
    claims = [
        {k: v for k, v in (side.get("annotations") or {}).items() if k.startswith(CLAIM_PREFIX)} for side in (was, now)
    ]
    if (had == has and not orphans and claims[0] == claims[1]) or not (has - had).issubset(own_finalizers):
        return False
    ignored = (*_BOOKKEEPING, "ownerReferences") if orphans else _BOOKKEEPING
    return same_json(_without(old, was, ignored), _without(new, now, ignored))


def _without(obj: Json, metadata: Json, ignored: Collection[str]) -> Json:
    kept = {name: value for name, value in metadata.items() if name not in ignored}
    # It comes with our finalizer.
    annotations = {
        key: text for key, text in (kept.get("annotations") or {}).items() if not key.startswith(CLAIM_PREFIX)
    }
    return obj | {"metadata": kept | {"annotations": annotations}}
