"""Results at a Python prompt and in a notebook."""

import json
from pathlib import Path

from linkqa.results.estimates import SampleEstimates
from linkqa.results.release import Results, Status

STORED = Path(__file__).parents[1] / "audit" / "stored" / "format-1"


def stored(name, file="results.json"):
    return json.loads((STORED / name / "qa" / "small" / "r1" / file).read_bytes())


def test_results_show_each_measure_the_cautions_and_the_gate():
    results = Results.model_validate(stored("signed"))
    precision, lines = results.precision, repr(results).splitlines()
    assert lines[0] == f"small r1: revision 2, from {results.reviewed} reviewed pairs"
    figures = [f"{precision.estimate:.4f}", f"{precision.low:.4f}", "to", f"{precision.high:.4f}"]
    assert lines[3].split()[:5] == ["Precision", *figures]
    assert lines[-1] == "Gate: PASS (precision 0.5: pass)."
    assert str(results) == repr(results)


def test_a_release_under_review_is_provisional_and_has_missed_no_target_yet():
    status = Status.model_validate(stored("open", "status.json"))
    assert "provisional" in str(status)
    assert status.target.met is False
    assert "Less precise than planned" not in str(status)


def test_the_estimates_of_a_sample_show_without_a_release():
    results = stored("signed")
    sample = SampleEstimates(
        **{key: results[key] for key in SampleEstimates.model_fields.keys() & results}
    )
    assert sample._repr_html_().count("<tr>") == 1 + len(results["estimates"])


def test_a_name_stays_text_in_a_notebook():
    results = Results.model_validate(stored("signed") | {"name": "<b>census</b>"})
    assert "<caption>&lt;b&gt;census&lt;/b&gt; r1" in results._repr_html_()
