"""The signed copy of a report: the very page that was sealed, under its seal."""

from markupsafe import Markup

from linkqa.results.release import Seal

# The page may be from an earlier linkqa, so the seal brings its own style.
_SEAL = Markup("""<main>
<section id="seal" aria-label="Seal" style="margin: 1rem 0; padding: 0.2rem 1rem; \
border: 3px double #005a8c">
<p><strong>Signed off by {name}</strong> on {day} at {time} UTC. {note}</p>
<p class="note">The seal is on revision {revision}, whose manifest has the SHA-256 \
<code>{digest}</code>. The command linkqa verify checks it.</p>
</section>""")


def signed_copy(report: bytes, seal: Seal) -> bytes:
    """A revision's report.html with its seal at the top, and nothing else changed."""
    block = _SEAL.format(
        name=seal.name,
        day=seal.time[:10],
        time=seal.time[11:16],
        note=seal.note,
        revision=seal.revision,
        digest=seal.manifest_sha256,
    )
    return report.replace(b"<main>", block.encode(), 1)
