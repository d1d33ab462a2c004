"""A made-up cohort and its deaths, from a linker that misses most often in group b."""

import numpy as np
import pandas as pd

from linkqa.regression.publishing.release import RECORDS, AuditFindings, fit_release
from linkqa.regression.signed.from_audit import SampledErrors
from linkqa.results.estimates import Interval
from linkqa.study.regressions import Regression

LOG_RATIO = 0.4
YEARS = "coalesce(years_r, followed_l)"
SURVIVAL = f"Surv({YEARS}, linked) ~ group_l + age_l"
RATES = f"linked ~ group_l + age_l + offset(log({YEARS}))"


def cohort(rng, *, size=4000, recalls=(0.95, 0.6), false_share=0.03):
    """One row a person, with the `true_years` to any death and the `years_r` that were linked."""
    b, age, followed = rng.random(size) < 0.3, rng.normal(size=size), rng.uniform(3, 5, size)
    years = rng.exponential(np.exp(2.5 - LOG_RATIO * b - 0.5 * age))
    died = years < followed
    found = died & (rng.random(size) < np.where(b, recalls[1], recalls[0]))
    false = ~found & ~died & (rng.random(size) < false_share * found.sum() / (~died).sum())
    linked_years = np.where(false, rng.choice(years[died], size), years)
    return pd.DataFrame(
        {
            "group_l": np.where(b, "b", "a"),
            "age_l": age,
            "followed_l": followed,
            "years_r": np.where(found | false, linked_years, np.nan),
            "linked": (found | false) * 1.0,
            "true_years": np.where(died, years, np.nan),
            "false": false,
            "missed": died & ~found,
            "recall": np.where(b, recalls[1], recalls[0]),
        }
    )


def true_links(people):
    return people.assign(years_r=people["true_years"], linked=people["true_years"].notna() * 1.0)


def audit(people, rng, *, links=300, searches=120):
    """The table that a release would join, and the findings of a random audit of it.

    Links are one stratum. The other is the deaths that have no link, all of which are misses.
    """
    number = people.index.to_numpy()
    people = people.assign(id_l=number, source_l="", source_r="")
    people = people.assign(id_r=np.where(people["linked"] == 1, number, -1))
    linked, missed = number[people["linked"] == 1], number[people["missed"]]
    reviewed, searched = rng.permutation(linked)[:links], rng.permutation(missed)[:searches]
    seen, false = np.isin(number, reviewed), people["false"].to_numpy()
    precision = 1 - false[reviewed].mean()
    status = np.select([seen & false, seen], ["false", "confirmed"], "unreviewed")
    as_linked = people.assign(
        review_status=np.where(people["linked"] == 1, status, "unlinked"),
        probability_right=np.where(seen, ~false, precision),
        stratum=0,
    )
    found = true_links(people.loc[searched]).assign(
        id_r=lambda rows: rows["id_l"], review_status="found", probability_right=1.0
    )
    table = pd.concat([as_linked, found])
    numbers = (2 * table.index, (2 * table.index + 1).where(table["linked"] == 1))
    table = table.assign(**dict(zip(RECORDS, numbers, strict=True))).reset_index(drop=True)
    wrong = table[table["review_status"].isin(["false", "found"])]
    is_false = (wrong["review_status"] == "false").to_numpy()
    sizes = {
        "population": np.where(is_false, len(linked), len(missed)),
        "decided": np.where(is_false, len(reviewed), len(searched)),
    }
    errors = wrong[["id_l", "id_r", "source_l", "source_r"]].assign(
        false=is_false,
        unit=wrong.index,
        stratum=is_false,
        weight=sizes["population"] / sizes["decided"],
        chance=1.0,
        overlooked=0.0,
        partners_l=np.nan,
        partners_r=np.nan,
        **sizes,
    )
    unseen = (len(linked) / len(reviewed) - 1, len(missed) / max(len(searched), 1) - 1)
    limits = Interval(estimate=precision, low=precision - 0.03, high=min(precision + 0.02, 1))
    sampled = SampledErrors(errors, "all_errors", *unseen)
    return table, AuditFindings({0: len(reviewed)}, limits, sampled)


def as_release(table, findings, formula, family, *, records="left", export=None, **settings):
    regression = Regression(formula=formula, family=family, records=records, **settings)
    table = table if records else table[table["linked"] == 1].reset_index(drop=True)
    return fit_release(regression, table, findings, minimum_cell=10, export=export)
