"""A kind for the runtime's own tests, and reconcilers made of one function."""

from collections import Counter
from typing import Any

from trimtab.controller import Reconciler
from trimtab.kubeapi import Condition, Model, ObjectMeta, Resource, field, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


class WidgetSpec(Model):
    source: str = ""
    count: int = 0


class WidgetStatus(Model):
    value: str | None = None
    observed_generation: int | None = None
    conditions: list[Condition] = []
    extra: dict[str, Any] = {}


@resource("test.trimtab.dev/v1", external=True)  # a stand-in CRD, so that misfits and unknown fields can be stored
class Widget(Resource):
    spec: WidgetSpec = field(default_factory=WidgetSpec)
    status: WidgetStatus = field(default_factory=WidgetStatus)


def widget(name, labels=None, **spec):
    return Widget(metadata=ObjectMeta(name=name, labels=labels or {}), spec=WidgetSpec(**spec))


def config_map(name, labels=None, **data):
    return ConfigMap(metadata=ObjectMeta(name=name, labels=labels or {}), data=data)


def reconciler(function, kind=Widget, **attributes):
    """An instance whose reconcile is `function(obj, ctx)`. Its `runs` counts the calls by object name."""

    class Made(Reconciler[kind]):
        name = "made"

        async def reconcile(self, obj, ctx):
            self.runs[obj["metadata"]["name"] if isinstance(obj, dict) else obj.metadata.name] += 1
            return await function(obj, ctx)

    instance = type("Made", (Made,), {"name": "made", **attributes})()
    instance.runs = Counter()
    return instance


async def copy_value(obj, ctx):
    obj.status.value = (await ctx.get(ConfigMap, obj.spec.source)).data.get("value")


def copier(**attributes):
    return reconciler(copy_value, **{"reads": (ConfigMap,), **attributes})
