"""Stored objects, readers and a measure of work, for tests with no server."""

import gc
import sys

import msgspec

from trimtab.informers.tracking import Reader
from trimtab.kubeapi.stored import Projection, split, to_stored


def stored(name, version=1, *, namespace="ns", uid="uid", labels=None, owner=None, **content):
    metadata = {"namespace": namespace, "name": name, "uid": uid, "resourceVersion": str(version), "labels": labels}
    if owner:
        metadata["ownerReferences"] = [{"apiVersion": "v1", "kind": "K", "name": "n", "uid": owner, "controller": True}]
    raw = msgspec.json.encode({"metadata": metadata, **content})
    return to_stored(split(raw), "test.trimtab.dev/v1", "Widget", Projection())


class Sleeper(Reader):
    woken = False

    def wake(self, cause):
        self.woken = True


def calls_during(action):
    calls = []
    gc.disable()  # a collection would run the finalizers of other tests' garbage
    sys.setprofile(lambda frame, event, argument: calls.append(event))
    try:
        action()
    finally:
        sys.setprofile(None)
        gc.enable()
    return len(calls)
