"""Persons, not pairs: what settled records say of a table of clusters."""

from linkqa.core.saved import Saved
from linkqa.results.estimates import EstimatedMeasure, EstimatedTotal, MeasureName


class ClusterSize(Saved):
    """The clusters with from `least` to `most` records, and the records in them."""

    least: int
    most: int
    clusters: int
    records: int


class ClusterSizes(Saved):
    """The linker's clusters, counted exactly. A record by itself is a cluster of one."""

    clusters: int
    records: int
    sizes: list[ClusterSize]


class Entities(Saved):
    """The `count` of persons, those that are `split`, and the `merged` and the `exact` clusters.

    `shares` has the same as proportions, which a study may require.
    """

    count: EstimatedTotal
    split: EstimatedTotal
    merged: EstimatedTotal
    exact: EstimatedTotal
    shares: dict[MeasureName, EstimatedMeasure]
