"""The words for a premise of the study that its data contradicts, in the report and in status."""

from linkqa.core.json_object import Json
from linkqa.report.blocks import Caution, sentences

_SIGNS_OF_A_CUT = {
    "no_non_links": "Every pair in the file is a link.",
    "no_low_scores": "No pair in the file has the low score of a plain non-match.",
    "few_non_links": "The file has few non-links, and they score as high as links do.",
    "stated": "The study says that the file lacks some candidate pairs.",
}
_REFUTATIONS = {
    "two_partners": "The verdicts give a record more than one partner",
    "too_few_false_links": "More records have a second link or match than false links can explain",
    "too_many_matches": "There are more matches than records in the smaller file",
}


def pairs_cut(status: Json) -> Caution | None:
    """That the pairs hide missed matches, and what to do about it. None if they are whole."""
    if not (sign := status.get("pairs_cut")):
        return None
    return Caution(
        "The pairs look cut at a threshold.",
        sentences(
            _SIGNS_OF_A_CUT[sign],
            "Matches among the pairs that were dropped cannot be seen, so recall and F among "
            "candidate pairs have upper limits only. Only a search for partners can pass a "
            "requirement on either.",
            "For the next release, save every pair that the linker scores, or give the records as "
            "inputs.left and inputs.right for a search.",
            "If no pair was dropped, set inputs.every_candidate to true."
            if sign in ("no_low_scores", "few_non_links")
            else None,
        ),
    )


def not_one_to_one(status: Json) -> Caution | None:
    """That a one-to-one study has records with several partners. None if nothing shows it."""
    if not (refutation := status["bounds"].get("one_to_one_refuted")):
        return None
    return Caution(
        "Not one to one.",
        sentences(
            f"{_REFUTATIONS[refutation]}, though the study says that a record has at most one "
            "partner. So the sizes of the files put no bound on recall.",
            "The search was planned for one partner a record, so overall recall may be too high."
            if status["search"]
            else None,
            "Unless verdicts are wrong, set linkage to many_to_many for the next release.",
        ),
    )
