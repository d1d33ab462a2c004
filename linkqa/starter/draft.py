"""What the user has said about a linker's files, and the study that is drafted from them."""

from dataclasses import dataclass, field
from pathlib import Path

from linkqa.core.errors import InputError
from linkqa.core.linkage import LinkageKind


@dataclass(frozen=True)
class Given:
    """The user's files, and the options of `linkqa init`. Options that conflict are refused."""

    pairs: Path
    links: Path | None = None
    left: Path | None = None
    right: Path | None = None
    linkage: LinkageKind | None = None
    ids: tuple[str, str] | None = None
    decision: str | None = None
    threshold: float | None = None
    score: str | None = None
    links_only: bool = False
    link_value: str | None = None
    cluster: str | None = None
    record_id: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        ways = {
            "--links" if self.links else "--cluster": self.links or self.cluster,
            "--decision" if self.decision else "--link-value": self.decision or self.link_value,
            "--threshold": self.threshold is not None,
            "--links-only": self.links_only,
        }
        if len(used := [way for way, value in ways.items() if value]) > 1:
            raise InputError(f"{' and '.join(used)} each say which pairs are links. Give only one.")
        if self.right and not self.left:
            raise InputError(
                "Give both --left and --right for two files, or --left alone for a dedupe."
            )


@dataclass
class Draft:
    """The settings found so far, and a sentence for each thing that was assumed."""

    linkage: LinkageKind = LinkageKind.ONE_TO_ONE
    inputs: dict[str, Path | str | float] = field(default_factory=dict)
    columns: dict[str, str | tuple[str, str]] = field(default_factory=dict)
    only_crosses_sources: bool = False
    assumptions: list[str] = field(default_factory=list)
