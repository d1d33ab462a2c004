"""One question to a table of true pairs."""

from linkqa.frame.truth import open_truth


def is_match(study, path, pairs, frame, scratch):
    with open_truth(study, path, frame, scratch) as truth:
        return truth.is_match(pairs)
