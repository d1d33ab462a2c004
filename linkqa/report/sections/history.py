"""The release among its study's others, and what it was made from."""

from typing import NamedTuple

from linkqa.core.wording import count, counted, interval, listed, sentences, signed
from linkqa.report import charts
from linkqa.report.blocks import Block, Section, chart
from linkqa.report.table import Column, Estimated, Table
from linkqa.results.cautions import Caution
from linkqa.results.estimates import MEASURE_NAMES, Interval, measure_title
from linkqa.results.release import Results
from linkqa.results.trend import Change, TrendPoint

_CAUTIONS = {
    "simulated": "only one of them has simulated verdicts",
    "cut_off": "their cut-offs differ",
}


class _Moved(NamedTuple):
    release: str
    measure: str
    change: Change


def trend(results: Results) -> Section:
    releases = results.trend.releases
    blocks: list[Block] = [Caution("Left out.", note) for note in results.trend.omissions()]
    if len(releases) < 2:
        return Section(
            "trend", "Trend", blocks or ["No earlier release of this study is complete."]
        )
    before, latest = releases[-2:]
    blocks.append(changes(results) or "The last two releases share no estimate.")
    if latest.cautions:
        causes = listed([_CAUTIONS[name] for name in latest.cautions])
        text = f"This release and {before.release} were not audited alike: {causes}."
        blocks.append(Caution("Compare with care.", text))
    blocks += chart(
        charts.trend(results),
        "The study's releases, with 95% intervals.",
        "A dot and a line for each release. The next table has the same figures.",
    )
    return Section("trend", "Trend", [*blocks, _releases(releases), *_changes(releases)])


def reuse(results: Results) -> Section:
    if not (found := results.reuse):
        return Section("reuse", "", [])
    text = sentences(
        str(found),
        "A verdict counts again only while its records have the values that the clerk saw.",
        found.check(),
    )
    columns = [
        Column("release", "Release"),
        Column("date", "Reviewed up to"),
        Column("pairs", "Pairs", count),
        Column("searches", "Searches" if found.searches else "", count),
    ]
    caption = "Reused verdicts, by the release that gave them."
    tables = [Table("reused", caption, columns, found.sources)] if found.sources else []
    return Section("reuse", "Verdicts from earlier releases", [text, *tables])


def changes(results: Results) -> str:
    """Which measures have moved since the last release by more than sampling error."""
    releases = results.trend.releases
    found = {name: releases[-1].changes.get(name) for name in MEASURE_NAMES}
    if not any(found.values()):
        return ""
    since = f"Since release {releases[-2].release},"
    moved = [
        f"{MEASURE_NAMES[name]} {change.direction} by {interval(_size(change), _plain)}"
        for name, change in found.items()
        if change and change.exceeds_sampling_error
    ]
    if not moved:
        return f"{since} no measure has changed by more than sampling error."
    rest = any(change and not change.exceeds_sampling_error for change in found.values())
    return sentences(
        f"{since} {listed(moved)}, which is more than sampling error.",
        "The other changes are within it." if rest else None,
    )


def provenance(results: Results) -> Section:
    rows = [{"role": role, **dict(file)} for role, file in results.inputs.items()]
    columns = [Column("name", "File"), Column("role", "Role"), Column("sha256", "SHA-256")]
    text = (
        f"This is revision {results.revision}, made by linkqa {results.linkqa_version} with "
        f"the seed {results.seed}. The command linkqa verify checks the release's audit trail "
        "and works its figures out again. Every figure here is in results.json, unrounded."
    )
    blocks: list[Block] = [text, _corrections(results), Table("inputs", "Inputs.", columns, rows)]
    return Section("provenance", "Provenance", blocks)


def _corrections(results: Results) -> str:
    corrected, clusters = results.corrected_links, results.corrected_links.clusters
    return sentences(
        f"The revision's corrected_links.parquet has {counted(corrected.links, 'link')}: "
        f"{count(corrected.removed)} confirmed false came out, and {count(corrected.found)} "
        "found by review went in.",
        f"Cutting and joining clusters took out {count(clusters.separated_links)} more, and put in "
        f"{count(clusters.joining_links)}."
        if clusters and clusters.separated_links + clusters.joining_links
        else None,
        f"{counted(corrected.conflicts, 'link is', 'links are')} flagged for sharing a record."
        if corrected.conflicts
        else None,
        "The estimates in this report are for the linker's own links, before that correction.",
    )


def _size(change: Change) -> Interval:
    estimate, *ends = (abs(value or 0) for value in (change.estimate, change.low, change.high))
    return Interval(estimate=estimate, low=min(ends), high=max(ends))


def _plain(value: float | None) -> str:
    return _difference(value).lstrip("+")


def _difference(value: float | None) -> str:
    return signed(value, 4)


def _releases(releases: list[TrendPoint]) -> Table[TrendPoint]:
    simulated = any(release.simulated for release in releases)
    columns = [
        Column("release", "Release"),
        Column("links", "Links", count),
        *(Estimated(f"estimates.{name}", measure_title(name)) for name in MEASURE_NAMES),
        Column("simulated", "Simulated" if simulated else ""),
    ]
    return Table(
        "trend", "Each release, latest first, with 95% intervals.", columns, releases[::-1]
    )


def _changes(releases: list[TrendPoint]) -> list[Table]:
    rows = [
        _Moved(release.release, measure_title(name), change)
        for release in releases[::-1]
        for name in MEASURE_NAMES
        if (change := release.changes.get(name))
    ]
    columns = [
        Column("measure", "Measure"),
        Column("release", "Release"),
        Estimated("change", "Change", _difference),
        Column("change.exceeds_sampling_error", "More than sampling error"),
    ]
    table = Table[_Moved](
        "changes",
        "Changes since the release before, with 95% intervals.",
        columns,
        rows,
        note="Where two releases share part of their sample, the interval allows for that.",
        show=lambda row: row.release == releases[-1].release,
        stress=lambda row: row.change.exceeds_sampling_error,
    )
    return [table] if releases[-1].changes else []
