"""Where a linkage goes wrong: by pass, subgroup and score, and among unlinked records."""
