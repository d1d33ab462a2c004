"""How results show themselves at a Python prompt and in a notebook."""

from abc import abstractmethod
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from linkqa.core.layout import columns, paragraphs
from linkqa.core.saved import Saved


class Summary(NamedTuple):
    """A titled table, and the notes that must be read with it. All its text is plain."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


class Displayed(Saved):
    """Results that show a summary in place of their hundreds of fields."""

    @abstractmethod
    def summary(self) -> Summary:
        """What a reader should see first."""

    def __repr__(self) -> str:
        title, header, rows, notes = self.summary()
        return paragraphs([[title], columns([header, *rows]), notes])

    __str__ = __repr__

    def _repr_html_(self) -> str:
        title, header, rows, notes = self.summary()
        head = f"<caption>{escape(title)}</caption><thead><tr>{_each('th', header)}</tr></thead>"
        body = "".join(f"<tr>{_each('td', row)}</tr>" for row in rows)
        return f"<table>{head}<tbody>{body}</tbody></table>{_each('p', notes)}"


def _each(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
