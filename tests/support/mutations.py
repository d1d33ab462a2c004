"""Seeded slips of the keyboard, for property tests of parsers."""

AWKWARD = [
    *"()[]{}'\"`\\|&*!%@#:;,.~^=+-/<>?$_ \t\n\r\x00\x7f\x85\u00a0\u00b2\u0663\u2028\ufeff\ufffe",
    *["0", "-1", "1.5", "1e999", "nan", "inf", "9" * 30, "9" * 5000, "x" * 300, "\U0001f600"],
]


def mutate(text, rng, pieces=()):
    """The text after one to three insertions, replacements, deletions or repeats."""
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 1, 3, 8])
        piece = rng.choice(pieces if pieces and rng.random() < 0.5 else AWKWARD)
        text = text[:start] + rng.choice([piece, piece, "", text[start:end] * 2]) + text[end:]
    return text
