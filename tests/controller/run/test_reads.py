"""`ctx.get`, `find` and `list`, under each kind of declaration."""

import pytest

from tests.support.widgets import Widget, config_map, copier, reconciler, widget
from trimtab.controller import Watch
from trimtab.kubeapi import ALL_NAMESPACES, Model, ObjectMeta, Resource, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace, Secret


async def outcome_of(kube, read, **attributes):
    """What a read gives, or the error that it raises, as text."""

    async def reconcile(obj, ctx):
        try:
            obj.status.value = repr(await read(ctx))
        except Exception as error:
            obj.status.value = f"{type(error).__name__}: {error}"

    await kube.start(reconciler(reconcile, **attributes))
    await kube.client.create(widget("w"))
    await kube.settle()
    return (await kube.client.get(Widget, "w")).status.value


@pytest.mark.parametrize(
    ("read", "reads", "expected"),
    [
        (lambda ctx: ctx.find(Secret, "a"), (), "add Secret to its reads"),
        (
            lambda ctx: ctx.find(ConfigMap, "a", namespace="other"),
            (ConfigMap,),
            "read ConfigMap in the namespace other",
        ),
        (
            lambda ctx: ctx.list(ConfigMap, namespace=ALL_NAMESPACES),
            (Watch(ConfigMap, namespace="default"),),
            "only ConfigMap in default is watched",
        ),
        (lambda ctx: ctx.list(ConfigMap, labels="tier=db"), (Watch(ConfigMap, selector="tier=web"),), "with tier=web"),
        (lambda ctx: ctx.list(ConfigMap, index=("size", "1")), (ConfigMap,), "add Watch(ConfigMap, indexes={'size'"),
    ],
)
async def test_a_read_outside_the_declarations_raises(kube, read, reads, expected):
    outcome = await outcome_of(kube, read, reads=reads)
    assert outcome.startswith("ConfigError")
    assert expected in outcome


async def test_a_narrowed_reconciler_must_declare_reads_of_its_own_kind(kube):
    assert "add Widget to its reads" in await outcome_of(kube, lambda ctx: ctx.list(Widget), selector="!other")


async def test_a_cluster_scoped_object_must_name_a_namespace(kube):
    outcomes = []

    async def reconcile(obj, ctx):
        with pytest.raises(ValueError, match="name a namespace"):
            await ctx.list(ConfigMap)
        outcomes.append([found.metadata.name for found in await ctx.list(ConfigMap, namespace=ALL_NAMESPACES)])

    await kube.client.create(config_map("c"))
    selector = {"kubernetes.io/metadata.name": kube.namespace}
    await kube.start(reconciler(reconcile, Namespace, reads=(ConfigMap,), selector=selector))
    await kube.settle()
    assert outcomes == [["c"]]


@pytest.mark.parametrize("query", [{}, {"index": ("value", "1")}])
@pytest.mark.parametrize(("skip", "expected"), [(False, "DecodeError: ConfigMap"), (True, "['good']")])
async def test_a_misfit_fails_a_list_unless_it_is_skipped(kube, query, skip, expected):
    class Data(Model):
        value: str

    @resource("v1", kind="ConfigMap", external=True)
    class Strict(Resource):
        data: Data

    async def read(ctx):
        return [found.metadata.name for found in await ctx.list(Strict, skip_invalid=skip, **query)]

    await kube.apply(config_map("good", value="1"), config_map("bad", other="1"))
    reads = (Watch(Strict, indexes={"value": lambda found: found.data.value}),)
    assert (await outcome_of(kube, read, reads=reads)).startswith(expected)
    await kube.client.delete(config_map("bad"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "['good']")
    await kube.client.create(config_map("bad", other="1"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value.startswith(expected))


async def test_each_reader_gets_a_private_copy(kube):
    async def read(ctx):
        (await ctx.get(ConfigMap, "c")).data["value"] = "scribble"
        return (await ctx.get(ConfigMap, "c")).data

    await kube.client.create(config_map("c", value="clean"))
    assert await outcome_of(kube, read, reads=(ConfigMap,)) == "{'value': 'clean'}"


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, (True, False)), ({"managed_fields": True}, (True, True)), ({"metadata_only": True}, (False, False))],
)
async def test_projections(kube, options, expected):
    async def read(ctx):
        found = await ctx.get(ConfigMap, "c")
        return bool(found.data), bool(found.metadata.managed_fields)

    await kube.client.create(config_map("c", value="x"))
    assert await outcome_of(kube, read, reads=(Watch(ConfigMap, **options),)) == repr(expected)


async def test_a_lazy_body_is_fetched_once_per_version_and_kept_only_while_it_is_used(fault_proxy, kube):
    def fetched():
        return [
            request.name
            for request in fault_proxy.requests
            if (request.verb, request.resource) == ("get", "configmaps")
        ]

    await kube.install_crds(Widget)
    await kube.apply(config_map("used", value="1"), config_map("unused"), *(widget(n, source="used") for n in "abc"))
    copying = copier(reads=(Watch(ConfigMap, lazy=True),))
    await kube.start(copying, kubeconfig=fault_proxy.kubeconfig)
    await kube.settle()
    copying.enqueue((kube.namespace, "a"))
    await kube.settle()
    assert fetched() == ["used"]

    await kube.client.patch(config_map("used"), {"data": {"value": "2"}})
    await kube.settle()
    assert ([w.status.value for w in await kube.client.list(Widget)], fetched()) == (["2"] * 3, ["used"] * 2)

    for name in "abc":
        await kube.client.delete(widget(name))
    await kube.settle()
    await kube.client.create(widget("d", source="used"))
    await kube.settle()
    assert fetched() == ["used"] * 3


async def test_an_optional_kind_reads_as_empty_until_its_crd_arrives(kube):
    @resource(f"{kube.namespace}.trimtab.dev/v1")
    class Extra(Resource):
        pass

    async def reconcile(obj, ctx):
        obj.status.value = str(len(await ctx.list(Extra)))

    await kube.install_crds(Widget)
    manager = await kube.start(reconciler(reconcile, reads=(Watch(Extra, optional=True),)), install_crds=False)
    await kube.client.create(widget("w"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "0")
    assert manager.readiness_problems() == []
    await kube.install_crds(Extra)
    await kube.wait_until(lambda: kube.client.create(Extra(metadata=ObjectMeta(name="e"))))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "1")


async def test_reconcilers_share_one_watch(fault_proxy, kube):
    await kube.start(copier(name="one"), copier(name="two"), kubeconfig=fault_proxy.kubeconfig, watch_timeout=300)
    await kube.settle()
    assert sorted(request.resource for request in fault_proxy.requests if request.verb == "watch") == [
        "configmaps",
        "widgets",
    ]


async def test_a_star_in_someones_spec_does_not_mean_all_namespaces(kube):
    async def reconcile(obj, ctx):
        cached, live = [await reader.list(ConfigMap, namespace=obj.spec.source) for reader in (ctx, ctx.api)]
        obj.status.value = repr((cached, live, await ctx.find(ConfigMap, "c", namespace=obj.spec.source)))

    await kube.client.create(config_map("c"))
    await kube.start(reconciler(reconcile, reads=(ConfigMap,)), namespaces=[])
    await kube.client.create(widget("w", source="*"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "([], [], None)")


async def test_entries_with_different_selectors_are_read_together(kube):
    async def read(ctx):
        return [found.metadata.name for found in await ctx.list(ConfigMap)], bool(await ctx.find(ConfigMap, "ours"))

    await kube.apply(
        config_map("given", {"a": "1"}),
        config_map("ours", {"b": "1"}),
        config_map("both", {"a": "1", "b": "1"}),
        config_map("other"),
    )
    entries = {"reads": (Watch(ConfigMap, selector="a"),), "writes": (Watch(ConfigMap, selector="b", lazy=True),)}
    assert await outcome_of(kube, read, **entries) == "(['both', 'given', 'ours'], True)"
