"""The true change from one version of a linker to another."""

IDS = ["unique_id_l", "unique_id_r"]


def true_difference(old, new, candidates, truth):
    """New less old, with recall over the matches among the candidates and both versions' links."""
    old, new, candidates, truth = (
        set(table[IDS].itertuples(index=False, name=None))
        for table in (old, new, candidates, truth)
    )
    matches = truth & (candidates | old | new)

    def figures(links):
        true = len(links & matches)
        return {
            "false_links": len(links) - true,
            "missed_matches": len(matches) - true,
            "precision": true / len(links),
            "recall": true / len(matches),
            "f": 2 * true / (len(links) + len(matches)),
        }

    return {name: value - figures(old)[name] for name, value in figures(new).items()}
