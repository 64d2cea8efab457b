"""Histograms for what every run observes. prometheus-client's own take two locks and walk their buckets each time."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString


class Tally:
    """One series. Only the event loop's thread may observe."""

    __slots__ = ("_bounds", "counts", "sum")

    def __init__(self, bounds: Sequence[float]) -> None:
        self._bounds = bounds
        self.counts = [0] * (len(bounds) + 1)
        self.sum = 0.0

    def observe(self, value: float) -> None:
        self.counts[bisect_left(self._bounds, value)] += 1
        self.sum += value


class Tallies:
    """A collector."""

    def __init__(self, name: str, description: str, labels: Sequence[str], bounds: Sequence[float]) -> None:
        self._name, self._description, self._labels, self._bounds = name, description, labels, bounds
        self._series: dict[tuple[str, ...], Tally] = {}

    def labels(self, *values: str) -> Tally:
        return self._series.setdefault(values, Tally(self._bounds))

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._description, labels=self._labels)
        names = [*map(floatToGoString, self._bounds), "+Inf"]
        for values, tally in list(self._series.items()):
            family.add_metric(values, list(zip(names, accumulate(tally.counts), strict=True)), tally.sum)
        yield family
