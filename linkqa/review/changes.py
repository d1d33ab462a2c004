"""Which of the inbox's answers are news.

Clerks leave old files beside new ones, so being in the inbox does not make an answer current. The
times of files say little once they have been copied, and are never used.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from linkqa.review.answers import Answer, Problems
from linkqa.review.ledger import WITHDRAWN


def news(answers: Iterable[Answer], recorded: pd.DataFrame, problems: Problems) -> list[Answer]:
    """The answers that add to the `recorded` verdicts, at most one for each review."""
    history: dict[str, list[Answer]] = defaultdict(list)
    for row in recorded.to_numpy().tolist():
        history[row[0]].append(Answer(*row))
    offered: dict[str, list[Answer]] = defaultdict(list)
    for answer in answers:
        if _is_news(answer, history[answer.review_id], problems):
            offered[answer.review_id].append(answer)
    chosen = (_agreed(rivals, history[key], problems) for key, rivals in offered.items())
    return [answer for answer in chosen if answer is not None]


def _is_news(answer: Answer, history: Sequence[Answer], problems: Problems) -> bool:
    if not history:
        return answer.verdict != WITHDRAWN
    standing = history[-1]
    alike = [earlier for earlier in history if earlier.says == answer.says]
    if answer.says == standing.says:
        return answer.comment not in ["", *(earlier.comment for earlier in alike)]
    if answer.verdict == WITHDRAWN:
        return answer.file == standing.file
    # The file that gave the standing verdict has been edited, even if back to what it once said.
    if not alike or answer.file == standing.file:
        return True
    if any(answer.file == e.file or answer.sha256 == e.sha256 for e in alike):
        return False
    if standing.verdict == WITHDRAWN:
        return True
    cause = (
        f"this verdict was since changed by {standing.file}, and the change stands. To go back, "
        "change it in that file. Otherwise move this one out of the inbox."
    )
    problems.add(answer.file, cause, answer.row)
    return False


def _agreed(
    rivals: Sequence[Answer], history: Sequence[Answer], problems: Problems
) -> Answer | None:
    """The one new answer to a review. Two files that differ and arrive together give none."""
    changes = [rival for rival in rivals if not history or rival.says != history[-1].says]
    rivals = [change for change in changes if change.verdict != WITHDRAWN] or changes or rivals
    if len({rival.says for rival in rivals}) == 1:
        return max(rivals, key=lambda rival: bool(rival.comment))
    for rival in rivals:
        other = next(other for other in rivals if other.says != rival.says)
        cause = (
            f"{other.file} gives a different verdict for the same review_id, so neither counts. "
            "Mend the wrong one, or move the older file out of the inbox."
        )
        problems.add(rival.file, cause, rival.row)
    return None
