"""Stored objects for tests with no server."""

import msgspec

from trimtab.kubeapi.stored import Projection, split, to_stored


def stored(name, version=1, *, namespace="ns", uid="uid", labels=None, owner=None, **content):
    metadata = {"namespace": namespace, "name": name, "uid": uid, "resourceVersion": str(version), "labels": labels}
    if owner:
        metadata["ownerReferences"] = [{"apiVersion": "v1", "kind": "K", "name": "n", "uid": owner, "controller": True}]
    raw = msgspec.json.encode({"metadata": metadata, **content})
    return to_stored(split(raw), "test.trimtab.dev/v1", "Widget", Projection())
