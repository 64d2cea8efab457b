"""Two versions of a kind, as clients of the real API server meet them."""

import json
import random

import pytest

from tests.controller.webhooks.cluster import Operator, apply_as, put, read, read_site, store_in_v1
from tests.controller.webhooks.sites import (
    V1,
    V2,
    Site,
    SiteReconciler,
    SiteV1,
    SiteV1Conversion,
    SiteWebhook,
    site,
    site_v1,
)
from trimtab.controller.webhooks.conversion.annotation import ANNOTATION
from trimtab.controller.webhooks.conversion.converter import Converter
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.kubeapi import ApiError, ConfigError, from_dict

pytestmark = pytest.mark.usefixtures("no_sites_afterwards")
ONLY_V2 = {"quota": 7, "notes": "kept", "tls": {"secret": "s"}, "pages": [{"name": "a", "weight": 3}]}


async def test_a_cold_start_needs_no_ready_cache_to_convert(kube):
    await store_in_v1(kube, site_v1(hostname="stored"))
    async with Operator(kube, SiteReconciler, SiteV1Conversion) as operator:
        await operator.start_ready()
        await kube.wait_for(Site, "shop", lambda found: found.status.served == "stored")


async def test_edits_through_the_old_version_lose_nothing_and_do_not_grow_the_object(kube):
    await kube.start(SiteV1Conversion)
    await kube.client.create(site(**ONLY_V2))
    sizes = set()
    for size in range(50, 100):
        old = await read_site(kube, V1)
        old["spec"] |= {"size": size, "legacy": "only in v1"}
        await put(kube, old)
        new = await read_site(kube, V2)
        sizes.add(len(json.dumps([new["spec"], new["metadata"].get("annotations")])))
    assert (new["spec"]["replicas"], new["spec"]["quota"], new["spec"]["notes"]) == (99, 7, "kept")
    assert (new["spec"]["tls"]["secret"], new["spec"]["pages"][0]["weight"]) == ("s", 3)
    assert len(sizes) == 1
    assert (await read_site(kube, V1))["spec"]["legacy"] == "only in v1"


async def test_what_was_kept_of_a_list_item_follows_it_and_goes_with_it(kube):
    await kube.start(SiteV1Conversion)
    await kube.client.create(site(pages=[{"name": name, "weight": n} for n, name in enumerate("abc", 1)]))
    old = await read_site(kube, V1)
    old["spec"]["pages"] = [{"name": "c"}, {"name": "new"}, {"name": "a"}]
    await put(kube, old)
    pages = (await kube.client.get(Site, "shop")).spec.pages
    assert [(page.name, page.weight) for page in pages] == [("c", 3), ("new", 0), ("a", 1)]


async def test_what_is_too_large_to_keep_can_be_read_but_not_written_back(kube):
    await kube.start(SiteV1Conversion)
    await kube.client.create(site(notes="n" * 300_000))
    old = await read_site(kube, V1)
    old["spec"]["size"] = 2
    with pytest.raises(ApiError, match="too large"):
        await put(kube, old)
    assert len((await kube.client.get(Site, "shop")).spec.notes) == 300_000


@pytest.mark.parametrize(
    ("kept", "forged", "refusal"), [("77", "777", "does not allow"), ("kept", "rude", "not welcome")]
)
async def test_an_edited_annotation_gets_nothing_past_validation(kube, kept, forged, refusal):
    await kube.start(SiteV1Conversion, SiteWebhook)
    await kube.client.create(site(quota=77, notes="kept"))
    old = await read_site(kube, V1)
    old["metadata"]["annotations"][ANNOTATION] = old["metadata"]["annotations"][ANNOTATION].replace(kept, forged)
    with pytest.raises(ApiError, match=refusal):
        await put(kube, old)


@pytest.mark.slow
async def test_a_long_list_keeps_its_order_and_metadata(kube):
    await kube.start(SiteV1Conversion)
    names = [f"site-{number:03}" for number in range(500)]
    for name in names:
        obj = site(name, template={"metadata": {"labels": {"of": name}}})
        await kube.client.create(obj | {"metadata": {"name": name, "labels": {"is": name}}})
    items = (await read(kube, f"/apis/{V1}/namespaces/{kube.namespace}/sites"))["items"]
    assert [(i["metadata"]["labels"]["is"], i["spec"]["template"]["metadata"]["labels"]["of"]) for i in items] == [
        (name, name) for name in names
    ]


async def test_two_managers_apply_in_two_versions(kube):
    await kube.start(SiteV1Conversion)
    await apply_as(kube, "old", site_v1(theme="dark", size=3))
    await apply_as(kube, "new", site() | {"spec": {"quota": 5, "paused": True}})
    await apply_as(kube, "old", site_v1(size=4))
    spec = (await kube.client.get(Site, "shop")).spec
    assert (spec.host, spec.theme, spec.replicas, spec.quota, spec.paused) == ("a", "", 4, 5, True)


async def test_a_failure_names_its_object_and_not_its_text(kube):
    await kube.start(SiteV1Conversion)
    with pytest.raises(ApiError, match="shop") as refusal:
        await kube.client.create(site_v1(theme="unconvertible"))
    assert "private" not in str(refusal.value)


async def test_versions_that_differ_need_a_conversion(kube):
    with pytest.raises(ConfigError, match="Conversion"):
        await kube.install_crds(Site, SiteV1)


def test_a_round_trip_gives_what_was_there():
    converter = Converter(Hooks([SiteV1Conversion]).conversions)
    choices = {
        "quota": [0, 100],
        "notes": ["", 'é\n"x'],
        "paused": [True, False],
        "tls": [{}, {"minimum": "1.3"}],
        "pages": [[], [{"name": "a", "weight": 1}, {"name": "b", "title": "B"}]],
    }
    for rng in map(random.Random, range(200)):
        obj = site(**{name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.6})
        back = converter.convert(converter.convert(obj, V1), V2)
        assert from_dict(back, Site).spec == from_dict(obj, Site).spec
