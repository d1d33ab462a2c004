"""Great Expectations judges every table, and this module puts its verdict into words.

A small table is checked row by row. Pairs are too many for that, so DuckDB counts the rows that
break each rule and the suite judges those counts. An expectation's `meta` may give its `rule` name,
the `problem` (which completes "12 rows have ...") and the `mend`. Nothing else leaves this module,
because Great Expectations' own results hold cell values.
"""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

import pandas as pd

from linkqa.errors import InputError
from linkqa.json_object import Json

FIRST_ROWS = 3

_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Evidence:
    """Where a rule is first broken and, if it is known, why. A cause replaces the suite's mend."""

    rows: Sequence[str] = ()
    cause: str = ""


def check_table(suite: str, table: pd.DataFrame, *, source: str) -> Json:
    """Check every row against data_contracts/`suite`.json, or raise InputError.

    Rows are numbered from 1 in the table's order.
    """
    expectations = _read_suite(suite)
    named = [_columns(expectation) for expectation in expectations]
    if absent := sorted(set().union(*named) - set(table.columns)):
        raise InputError(f"{source} has no column named {' or '.join(absent)}.")
    results = _validate(expectations, table.reset_index(drop=True))
    faults = []
    for expectation, result in zip(expectations, results, strict=True):
        if not result.success:
            places = result.result.get("partial_unexpected_index_list") or []
            evidence = Evidence([f"row {place + 1:,}" for place in places[:FIRST_ROWS]])
            count = result.result.get("unexpected_count")
            faults.append(_describe(expectation, source, count, evidence))
    return _passed(suite, source, len(table), expectations, faults)


def judge_counts(
    suite: str,
    counts: Mapping[str, int],
    *,
    source: str,
    explain: Callable[[str], Evidence] = lambda _: Evidence(),
) -> Json:
    """Judge the number of `rows`, and of those that break each rule, or raise InputError.

    A rule that is not in `counts` does not apply to this table. `explain` is asked about each
    broken rule.
    """
    expectations = [each for each in _read_suite(suite) if each["kwargs"]["column"] in counts]
    if unjudged := set(counts) - {each["kwargs"]["column"] for each in expectations}:
        raise LookupError(f"The suite {suite} has no rule for {sorted(unjudged)}.")
    results = _validate(expectations, pd.DataFrame([counts]))
    faults = []
    for expectation, result in zip(expectations, results, strict=True):
        if not result.success:
            rule = expectation["kwargs"]["column"]
            evidence = explain(rule) if counts[rule] else Evidence()
            faults.append(_describe(expectation, source, counts[rule], evidence))
    return _passed(suite, source, counts["rows"], expectations, faults)


@cache
def _read_suite(suite: str) -> list[Json]:
    text = (resources.files("linkqa.data_contracts") / f"{suite}.json").read_text("utf-8")
    return list(json.loads(text)["expectations"])


@cache
def _batches() -> Any:
    import great_expectations as gx  # It takes seconds, and many commands judge nothing.
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("linkqa").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("every row")


def _validate(expectations: Sequence[Json], table: pd.DataFrame) -> list[Any]:
    """One result for each expectation, in their order."""
    from great_expectations import ExpectationSuite

    numbered = [each | {"meta": {"place": place}} for place, each in enumerate(expectations)]
    with _ONE_AT_A_TIME:
        batch = _batches().get_batch(batch_parameters={"dataframe": table})
        suite = ExpectationSuite(name="contract", expectations=numbered)
        results = batch.validate(suite, result_format="SUMMARY").results
    return sorted(results, key=lambda result: result.expectation_config.meta["place"])


def _columns(expectation: Json) -> list[str]:
    given = expectation["kwargs"]
    single = [given[key] for key in ("column", "column_A", "column_B") if key in given]
    return [*single, *given.get("column_list", ())]


def _rule(expectation: Json) -> str:
    unnamed = " ".join([expectation["type"], *_columns(expectation)])
    return str(expectation.get("meta", {}).get("rule", unnamed))


def _describe(expectation: Json, source: str, count: int | None, evidence: Evidence) -> str:
    meta = expectation.get("meta", {})
    problem = meta.get("problem", "something that its data contract does not allow")
    subject = "it has" if not count else "1 row has" if count == 1 else f"{count:,} rows have"
    first = f" (first: {', '.join(evidence.rows)})" if evidence.rows else ""
    mend = evidence.cause or meta.get("mend", "")
    return f"{source}: {subject} {problem}{first}. Rule: {_rule(expectation)}.\n{mend}".strip()


def _passed(
    suite: str, source: str, rows: int, expectations: Sequence[Json], faults: Sequence[str]
) -> Json:
    if faults:
        raise InputError("\n".join(faults))
    return {"suite": suite, "source": source, "rows": rows, "rules": [*map(_rule, expectations)]}
