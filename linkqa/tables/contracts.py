"""Great Expectations judges every table, and this module puts its verdict into words.

A small table is checked row by row. Pairs are too many for that, so DuckDB counts the rows that
break each rule and the suite judges those counts. An expectation's `meta` gives its `rule` name,
the `problem` (which completes "12 rows have ...") and the `mend`. Nothing else leaves this module,
because Great Expectations' own results hold cell values.
"""

import json
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module, resources
from typing import Any

import pandas as pd

from linkqa.core.errors import InputError

FIRST_ROWS = 3
OTHER_ENGINES = ("pyspark", "sqlalchemy")
"""Great Expectations takes a second to import these, and a command has it judge only pandas."""

_ONE_AT_A_TIME = threading.Lock()

_Config = dict[str, Any]
"""An expectation, or its result, as Great Expectations takes and gives them."""


@dataclass(frozen=True)
class Diagnosis:
    """Where a rule is first broken and, if it is known, why. A cause replaces the suite's mend."""

    rows: Sequence[str] = ()
    cause: str = ""


def check_table(suite: str, table: pd.DataFrame, *, source: str) -> None:
    """Check every row against data_contracts/`suite`.json, or raise InputError.

    Rows are numbered from 1 in the table's order.
    """
    expectations, table = _read_suite(suite), table.reset_index(drop=True)
    named = {each["kwargs"]["column"] for each in expectations if "column" in each["kwargs"]}
    if absent := sorted(named - set(table.columns)):
        raise InputError(f"{source} has no column named {' or '.join(absent)}.")
    # Finding the rows at fault doubles the time, so it waits until there are some.
    if not _broken(expectations, table, "BOOLEAN_ONLY"):
        return
    faults = []
    for expectation, result in _broken(expectations, table, "SUMMARY"):
        positions = result.get("partial_unexpected_index_list") or []
        diagnosis = Diagnosis([f"row {position + 1:,}" for position in positions[:FIRST_ROWS]])
        faults.append(_describe(expectation, source, result.get("unexpected_count"), diagnosis))
    raise InputError("\n".join(faults))


def judge_counts(
    suite: str,
    counts: Mapping[str, int],
    *,
    source: str,
    explain: Callable[[str], Diagnosis] = lambda _: Diagnosis(),
) -> list[str]:
    """Judge the number of `rows`, and of those that break each rule, or raise InputError.

    A rule that is not in `counts` does not apply to this table. `explain` is asked about each
    broken rule. The result names the rules that were met.
    """
    faults = []
    for expectation in _broken_by_counts(suite, tuple(counts.items())):
        name = expectation["kwargs"]["column"]
        diagnosis = explain(name) if counts[name] else Diagnosis()
        faults.append(_describe(expectation, source, counts[name], diagnosis))
    if faults:
        raise InputError("\n".join(faults))
    return [each["meta"]["rule"] for each in _rules_for(suite, counts)]


# The verdict follows from the counts alone, and one process may frame the same inputs many times.
@lru_cache(maxsize=1024)
def _broken_by_counts(suite: str, counts: tuple[tuple[str, int], ...]) -> list[_Config]:
    row = dict(counts)
    broken = _broken(_rules_for(suite, row), pd.DataFrame([row]), "BOOLEAN_ONLY")
    return [expectation for expectation, _ in broken]


def _rules_for(suite: str, counts: Mapping[str, int]) -> list[_Config]:
    expectations = [each for each in _read_suite(suite) if each["kwargs"]["column"] in counts]
    if unjudged := set(counts) - {each["kwargs"]["column"] for each in expectations}:
        raise LookupError(f"The suite {suite} has no rule for {sorted(unjudged)}.")
    return expectations


@cache
def _read_suite(suite: str) -> list[_Config]:
    text = (resources.files("linkqa.data_contracts") / f"{suite}.json").read_text("utf-8")
    return list(json.loads(text)["expectations"])


def load_judge(without: Sequence[str] = ()) -> None:
    """Import Great Expectations, as if some modules that are not yet loaded were not installed.

    That takes seconds, and many commands judge nothing, so it waits until it is needed.
    """
    # Where PySpark lacks gRPC, to import its Connect client can end the whole program.
    hidden = {"pyspark.sql.connect", *without} - set(sys.modules)
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module("great_expectations")
    finally:
        for name in hidden:
            del sys.modules[name]


@cache
def _batches() -> Any:
    load_judge()
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("linkqa").add_dataframe_asset("table")
    return asset.add_batch_definition_whole_dataframe("every row")


def _broken(
    expectations: Sequence[_Config], table: pd.DataFrame, result_format: str
) -> list[tuple[_Config, _Config]]:
    """The expectations that the table does not meet, in their order, each with its result."""
    numbered = [
        each | {"meta": {"position": position}} for position, each in enumerate(expectations)
    ]
    with _ONE_AT_A_TIME:
        batch = _batches().get_batch(batch_parameters={"dataframe": table})
        from great_expectations import ExpectationSuite

        suite = ExpectationSuite(name="contract", expectations=numbered)
        results = batch.validate(suite, result_format=result_format).results
    failed = {r.expectation_config.meta["position"]: r.result for r in results if not r.success}
    return [(expectations[position], failed[position]) for position in sorted(failed)]


def _describe(expectation: _Config, source: str, count: int | None, diagnosis: Diagnosis) -> str:
    meta = expectation["meta"]
    subject = "it has" if not count else "1 row has" if count == 1 else f"{count:,} rows have"
    first = f" (first: {', '.join(diagnosis.rows)})" if diagnosis.rows else ""
    mend = diagnosis.cause or meta["mend"]
    return f"{source}: {subject} {meta['problem']}{first}. Rule: {meta['rule']}.\n{mend}"
