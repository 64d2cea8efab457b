"""Our histograms, against prometheus-client's own."""

import random

import pytest
from prometheus_client import CollectorRegistry, Histogram

from trimtab.metrics.collectors import QUEUE_BUCKETS, RECONCILE_BUCKETS
from trimtab.metrics.tallies import Tallies


def samples(collector):
    found = (sample for family in collector.collect() for sample in family.samples)
    return {(each.name, *sorted(each.labels.items())): each.value for each in found if each.name != "time_created"}


@pytest.mark.parametrize("bounds", [RECONCILE_BUCKETS, QUEUE_BUCKETS])
def test_they_show_the_same_samples(bounds):
    rng = random.Random(1)
    ours = Tallies("time", "", ["name"], bounds)
    theirs = Histogram("time", "", ["name"], buckets=bounds, registry=CollectorRegistry())
    for value in [0, *bounds, *(10 ** rng.uniform(-9, 4) for _ in range(500))]:
        name = rng.choice("ab")
        ours.labels(name).observe(value)
        theirs.labels(name).observe(value)
    assert samples(ours) == samples(theirs)
