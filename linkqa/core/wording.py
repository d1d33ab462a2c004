"""Numbers as a reader wants them. Rounding never makes a nearly perfect figure look perfect."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Protocol

UNKNOWN = "\N{EN DASH}"
Format = Callable[[float | None], str]
_MOST_PLACES = 15


class Estimated(Protocol):
    """Anything with an estimate and its limits, any of which may be unknown."""

    @property
    def estimate(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


def places_for(values: Iterable[float | None], *, most: int = 6) -> int:
    """The decimal places that show two digits of one minus each value, and at least three."""
    errors = [round(1 - value, 12) for value in values if value is not None and value < 1]
    smallest = min(errors, default=1.0) or 1.0
    return min(most, max(3, 1 - math.floor(math.log10(smallest))))


def proportion(value: float | None, places: int | None = None, *, beside: float = 1.0) -> str:
    """A proportion, with more places where it would otherwise read as 0, 1 or `beside`.

    >>> proportion(0.9886), proportion(0.9996, 3), proportion(0.99496, 3, beside=0.995)
    ('0.989', '0.9996', '0.99496')
    """
    if value is None:
        return UNKNOWN
    places = places or places_for([value])
    value = round(value, 12)
    while places < _MOST_PLACES and round(value, places) in {0.0, 1.0, beside} - {value}:
        places += 1
    return f"{value + 0.0:.{places}f}"


def proportions_like(values: Iterable[float | None], *, most: int = 6) -> Format:
    """A format with the same places for all of these values, and for their limits."""
    return partial(proportion, places=places_for(values, most=most))


def at_least(value: float) -> str:
    """A lower bound, rounded down so that it still holds."""
    places = places_for([value])
    return proportion(math.floor(round(value * 10**places, 6)) / 10**places, places)


def at_most(value: float) -> str:
    """An upper bound, rounded up so that it still holds."""
    places = places_for([value])
    return proportion(math.ceil(round(value * 10**places, 6)) / 10**places, places)


def percent(value: float | None) -> str:
    """A share as a percentage, with two digits of a small one. Only 1 reads as 100%."""
    if value is None:
        return UNKNOWN
    if value in (0, 1):
        return f"{value:.0%}"
    places = len(proportion(value, places_for([1 - value])).partition(".")[2]) - 2
    return f"{value:.{places}%}"


def count(value: float | None) -> str:
    """A count, or an estimate of one. A fraction of one is not rounded to none."""
    if value is None:
        return UNKNOWN
    return f"{value:.1g}" if 1e-4 < value <= 0.5 else f"{round(value):,}"


def number(value: float | None, digits: int = 3) -> str:
    """A number of any size, to `digits` significant digits or the nearest whole."""
    if value is None:
        return UNKNOWN
    if value == 0:
        return "0"
    if not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}".replace("-", "\N{MINUS SIGN}")
    places = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{places}f}".replace("-", "\N{MINUS SIGN}")


def cv(value: float | None) -> str:
    """A coefficient of variation. One of zero is not shown, since only a census could earn it."""
    return number(value or None, 2)


def signed(value: float | None, places: int = 2) -> str:
    """A difference, with its sign."""
    if value is None:
        return UNKNOWN
    text = f"{value:+.{places}f}"
    return text[1:] if float(text) == 0 else text.replace("-", "\N{MINUS SIGN}")


def limits(found: Estimated, form: Format) -> str:
    """An interval's two ends, or "exact" where nothing was left to estimate."""
    if found.low is None or found.high is None:
        return ""
    if math.isclose(found.low, found.high, rel_tol=1e-12):
        return "exact"
    return f"{form(found.low)} to {form(found.high)}"


def interval(found: Estimated, form: Format | None = None) -> str:
    """An estimate and its interval, in a sentence. They are proportions unless `form` is given.

    >>> from types import SimpleNamespace
    >>> interval(SimpleNamespace(estimate=0.99799, low=0.99512, high=0.99861))
    '0.9980 (0.9951 to 0.9986)'
    """
    form = form or proportions_like([found.estimate])
    ends = limits(found, form)
    if found.estimate is None:
        return f"not estimated (limits {ends})" if ends else "not estimated"
    return f"{form(found.estimate)} ({ends})" if ends else form(found.estimate)


def counted(value: float | None, noun: str, plural: str | None = None) -> str:
    """A count with its noun: "1 link", "1,200 links"."""
    return f"{count(value)} {noun if count(value) == '1' else plural or noun + 's'}"


def listed(items: Sequence[str], joiner: str = "and") -> str:
    """Items in a sentence: "a, b and c"."""
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if len(items) > 1 else "".join(items)


def capitalised(text: str) -> str:
    """Text with a capital first letter, and the rest as it was."""
    return text[:1].upper() + text[1:]


def sentences(*parts: str | None) -> str:
    """A paragraph of the sentences that apply."""
    return " ".join(part for part in parts if part)
