"""Fictional persons, and the imperfect records that a census and a tax register keep of them.

Two things go wrong in ways that a score cannot see. In one region many people share a name and an
address with a relative, who is then linked in their place. And a census return made by a neighbour
gets several fields wrong at once, so that its true match scores like a stranger.
"""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

CENSUS_YEAR = 2026
REGIONS = {"Capital": 0.28, "North": 0.22, "South": 0.22, "West": 0.18, "Isles": 0.10}
COLLECTION = {"online": 0.62, "paper": 0.24, "proxy": 0.14}

_ONSETS = ("b", "br", "d", "f", "g", "h", "k", "l", "m", "n", "p", "r", "s", "st", "t", "v")
_SYLLABLES = tuple(onset + vowel for onset, vowel in product(_ONSETS, "aeiou"))
_FORENAME_ENDS = {"F": ("na", "lia", "ris", "beth"), "M": ("n", "rik", "mon", "dor")}
_SURNAME_ENDS = ("ley", "ford", "wick", "ston", "more", "by")
_PERSONS_PER_POSTCODE = 8
_POSTCODES_PER_SECTOR = 8


def make_persons(size: int, rng: np.random.Generator, *, covariates_matter: bool) -> pd.DataFrame:
    """One row a person, with `in_census` and `in_register` saying which files hold them."""
    persons = pd.DataFrame({"region": _choose(REGIONS, size, rng)})
    persons["sex"] = rng.choice(["F", "M"], size)
    persons["first_name"] = _forenames(persons["sex"], rng)
    persons["surname"] = _surnames(size, rng)
    persons["dob"] = _birth_dates(size, rng)
    persons["postcode"] = _postcodes(persons["region"], rng)
    files = _choose({"both": 0.64, "census": 0.18, "register": 0.18}, size, rng)
    persons["in_census"], persons["in_register"] = files != "register", files != "census"
    prone = _tied(persons["region"] == "Isles", rng, covariates_matter) | (rng.random(size) < 0.01)
    persons = pd.concat([persons, _namesakes(persons[prone], rng)], ignore_index=True)
    persons["income"] = _incomes(persons, rng)
    return persons.rename_axis("person").reset_index()


def census_records(
    persons: pd.DataFrame, rng: np.random.Generator, *, covariates_matter: bool
) -> pd.DataFrame:
    """The left file: what was written on the census form, and how it was collected."""
    records = persons[persons["in_census"]].copy()
    size = len(records)
    records["collection"] = _choose(COLLECTION, size, rng)
    guessed = _tied(records["collection"] == "proxy", rng, covariates_matter)

    def struck(usually: float, if_guessed: float) -> NDArray[np.bool_]:
        return np.asarray(rng.random(size) < np.where(guessed, if_guessed, usually))

    for name in ("first_name", "surname"):
        records[name] = records[name].mask(struck(0.05, 0.1), _misspelt(records[name], rng))
    records["first_name"] = records["first_name"].mask(
        struck(0.004, 0.85), _forenames(records["sex"], rng)
    )
    records["surname"] = records["surname"].mask(struck(0.004, 0.55), _surnames(size, rng))
    records["dob"] = records["dob"].mask(struck(0.04, 0.0), _slipped(records["dob"], rng))
    records["dob"] = records["dob"].mask(struck(0.14, 0.85), _estimated(records["dob"], rng))
    records["age"] = _ages(records["dob"])
    records["sex"] = records["sex"].mask(struck(0.01, 0.01))
    return _filed(records, "C", ["collection"], rng)


def register_records(persons: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The right file: tidier than the census, but some addresses and surnames are out of date."""
    records = persons[persons["in_register"]].copy()
    size = len(records)
    moved, renamed = rng.random(size) < 0.14, rng.random(size) < 0.01
    records["postcode"] = records["postcode"].mask(moved, _postcodes(records["region"], rng))
    records["surname"] = records["surname"].mask(renamed, _surnames(size, rng))
    records["age"] = _ages(records["dob"])
    return _filed(records, "T", ["income"], rng)


def updated(records: pd.DataFrame, share: float, rng: np.random.Generator) -> pd.DataFrame:
    """A file's next delivery, in which a share of the records have a new address or surname."""
    size = len(records)
    changed, renamed = rng.permutation(size) < share * size, rng.random(size) < 0.2
    return records.assign(
        postcode=records["postcode"].mask(changed & ~renamed, _postcodes(records["region"], rng)),
        surname=records["surname"].mask(changed & renamed, _surnames(size, rng)),
    )


def _tied(trait: pd.Series, rng: np.random.Generator, covariates_matter: bool) -> NDArray[np.bool_]:
    """Those who have the trait, or else as many persons picked at random."""
    return trait.to_numpy() if covariates_matter else rng.permutation(trait.to_numpy())


def _filed(
    records: pd.DataFrame, prefix: str, extra: list[str], rng: np.random.Generator
) -> pd.DataFrame:
    fields = ["first_name", "surname", "sex", "dob", "age", "postcode", "region", *extra, "person"]
    filed = records[fields].sample(frac=1, random_state=rng, ignore_index=True)
    filed.insert(0, "unique_id", [f"{prefix}{row:06d}" for row in range(1, len(filed) + 1)])
    return filed


def _namesakes(persons: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """For those whom one file lacks, a relative of the same name and address whom it has."""
    alone = persons[persons["in_census"] != persons["in_register"]]
    relatives = alone.sample(frac=0.5, random_state=rng)
    return relatives.assign(
        dob=_birth_dates(len(relatives), rng),
        in_census=relatives["in_register"],
        in_register=relatives["in_census"],
    )


def _choose(shares: dict[str, float], size: int, rng: np.random.Generator) -> NDArray[np.str_]:
    return rng.choice(list(shares), size, p=list(shares.values()))


def _forenames(sexes: pd.Series, rng: np.random.Generator) -> NDArray[np.str_]:
    female, male = (_names(_FORENAME_ENDS[sex], 1, len(sexes), rng) for sex in "FM")
    return np.where(sexes == "F", female, male)


def _surnames(size: int, rng: np.random.Generator) -> NDArray[np.str_]:
    return _names(_SURNAME_ENDS, 2, size, rng)


def _names(
    ends: tuple[str, ...], syllables: int, size: int, rng: np.random.Generator
) -> NDArray[np.str_]:
    names = rng.choice(ends, size)
    for _ in range(syllables):
        names = np.strings.add(rng.choice(_SYLLABLES, size), names)
    return np.strings.capitalize(names)


def _birth_dates(size: int, rng: np.random.Generator) -> NDArray[np.str_]:
    days = rng.triangular(18, 30, 85, size) * 365.25
    return np.asarray(np.datetime64(f"{CENSUS_YEAR}-01-01") - days.astype(int), dtype=np.str_)


def _ages(dates: pd.Series) -> pd.Series:
    return CENSUS_YEAR - 1 - dates.str[:4].astype(int)


def _postcodes(regions: pd.Series, rng: np.random.Generator) -> list[str]:
    in_region = regions.map(regions.value_counts()).to_numpy()
    numbers = rng.integers(in_region // _PERSONS_PER_POSTCODE + 1)
    sectors, units = np.divmod(numbers, _POSTCODES_PER_SECTOR)
    return [
        f"Z{region[0]}{sector + 1} {unit + 1}XA"
        for region, sector, unit in zip(regions, sectors, units, strict=True)
    ]


def _incomes(persons: pd.DataFrame, rng: np.random.Generator) -> NDArray[np.int64]:
    size = len(persons)
    usual = 14_000 + 400 * _ages(persons["dob"]) + 3_000 * (persons["sex"] == "M")
    windfall = (rng.random(size) < 0.01) * rng.uniform(40_000, 120_000, size)
    return np.asarray(usual + rng.normal(0, 4_000, size) + windfall).round(-1).astype(np.int64)


def _misspelt(names: pd.Series, rng: np.random.Generator) -> list[str]:
    places = rng.integers(1, names.str.len().to_numpy())
    return [name[:place] + name[place + 1 :] for name, place in zip(names, places, strict=True)]


def _slipped(dates: pd.Series, rng: np.random.Generator) -> pd.Series:
    days = rng.integers(1, 29, len(dates))
    return dates.str[:8] + [f"{day:02d}" for day in days]


def _estimated(dates: pd.Series, rng: np.random.Generator) -> pd.Series:
    """A date worked back from a stated age, with the day and month made up."""
    years = dates.str[:4].astype(int) + rng.integers(-1, 2, len(dates))
    return years.astype(str) + np.strings.slice(_birth_dates(len(dates), rng), 4, None)
