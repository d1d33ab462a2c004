"""Error rates that a study states beforehand, matched to the strata of its frame."""

from collections.abc import Sequence
from dataclasses import replace

from linkqa.core.errors import InputError
from linkqa.core.pairs import Side
from linkqa.sampling.strata import Stratum
from linkqa.study.design import Design, SideRates


def with_supplied_rates(design: Design, strata: Sequence[Stratum]) -> tuple[Stratum, ...]:
    """The strata with `design.rates` as their prior rates, in place of any that were predicted."""
    rates = {
        "link": _by_label(design.rates.links, strata, "link"),
        "non_link": _by_label(design.rates.non_links, strata, "non_link"),
    }
    return tuple(
        replace(stratum, prior_rate=rates[stratum.side].get(stratum.label, stratum.prior_rate))
        for stratum in strata
    )


def _by_label(
    supplied: SideRates | None, strata: Sequence[Stratum], side: Side
) -> dict[str, float]:
    groups = {stratum.label: stratum.group for stratum in strata if stratum.side == side}
    if supplied is None or not groups:
        return {}
    setting = f"design.rates.{side}s"
    if isinstance(supplied, tuple):
        if len(supplied) != len(groups):
            raise InputError(
                f"{setting} lists {len(supplied)} rates, but that side has {len(groups)} strata. "
                "Give one for each stratum, in the order that `linkqa plan` shows."
            )
        return dict(zip(groups, supplied, strict=True))
    if not isinstance(supplied, dict):
        return dict.fromkeys(groups, supplied)
    for number, name in enumerate(supplied, start=1):
        if name not in groups and name not in groups.values():
            raise InputError(
                f"{setting}: entry {number} names no stratum or group of that side. "
                "Use the names that `linkqa plan` shows."
            )
    of_groups = {label: supplied[group] for label, group in groups.items() if group in supplied}
    return of_groups | supplied
