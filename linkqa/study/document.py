"""A study file's YAML, read as it was meant.

YAML's own rules turn `2026.10` into 2026.1, `007` into 7 and `no` into false, and let a repeated
key hide the first. Here every value stays text until the setting that it belongs to says otherwise.
"""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, JsonValue, ValidationError
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from linkqa.core.errors import InputError
from linkqa.study.model import Study
from linkqa.tables.formats import open_bytes
from linkqa.tables.numbers import parse_count, parse_number, possible_marks
from linkqa.tables.text import recognise_text

RELEASE = "{release}"
MAX_BYTES = 2**18

_MAX_VALUES = 100_000
_NO_ESCAPES = "Write paths with / or without the double quotes"
# To YAML a brace opens a mapping, so a private-use character stands in while the file is parsed.
_RELEASE_STAND_IN = "\ue000"

Location = tuple[str | int, ...]
Written = dict[str, JsonValue]
"""A section as it was written, before it is validated as a `Study`."""


@dataclass(frozen=True)
class Document:
    """The settings in a study file, and the line of each."""

    path: Path
    settings: Written = field(default_factory=dict)
    lines: dict[Location, int] = field(default_factory=dict)

    @property
    def release(self) -> str | None:
        """The release that the file names, if it names one."""
        return str(name) if (name := self.settings.get("release")) else None

    def error(self, location: Location, problem: str) -> InputError:
        """A problem with a setting, placed at its line or at its section's."""
        known = [location[:n] for n in range(len(location), 0, -1) if location[:n] in self.lines]
        line = f", line {self.lines[known[0]]}" if known else ""
        setting = ".".join(part for part in location if isinstance(part, str) and part != "[key]")
        subject = f"{setting}: " if setting else ""
        return InputError(f"{self.path.name}{line}: {subject}{problem}")

    def explain(self, failure: ValidationError) -> InputError:
        """All that validation found, a line for each fault."""
        mends = {
            "extra_forbidden": "no such setting",
            "missing": "this setting is needed. Add it",
            "string_pattern_mismatch": "it names a folder, so start with a letter or digit and "
            "use only those, spaces and . _ + -",
        }
        problems = []
        for fault in failure.errors():
            message = re.sub("^(Value error,|Input) ", "", fault["msg"])
            problem = mends.get(fault["type"], message).rstrip(".")
            problems.append(str(self.error(fault["loc"], f"{problem}.")))
        return InputError("\n".join(problems))


def read_document(path: Path) -> Document:
    """Read a study file into plain values under the model's own keys."""
    document = Document(path)
    root = _parse(path)
    if not isinstance(root, MappingNode):
        raise InputError(f"{path.name} holds no settings. `linkqa init` writes a study file.")
    document.settings.update(_section(document, root, Study, ()))
    return document


def _parse(path: Path) -> Node | None:
    with open_bytes(path) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path.name} is over {MAX_BYTES // 1024} kB, too large for a study file.")
    text = str(recognise_text(data, path)).replace("\t", "  ").replace("\u00a0", " ")
    text = re.sub(r"\{ *release *\}", _RELEASE_STAND_IN, text, flags=re.IGNORECASE)
    try:
        root: Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        marks = [mark for mark in (error.context_mark, error.problem_mark) if mark]
        lines = " to ".join(dict.fromkeys(str(mark.line + 1) for mark in marks))
        mend = "Check the indentation, put a space after each colon, and close each bracket"
        if "escape" in str(error.problem):
            mend = _NO_ESCAPES
        elif "'`'" in str(error.problem):
            mend = "Delete any ``` line, and put a value that begins with ` in quotes"
        raise InputError(f"{path.name}, line {lines}: this is not valid YAML. {mend}.") from None
    except (ValueError, OverflowError):
        raise InputError(f"{path.name} is not valid YAML. {_NO_ESCAPES}.") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path.name} is not a study file: it is not YAML text.") from None
    return root


def _value(document: Document, node: Node, annotation: Any, at: Location) -> JsonValue:
    document.lines.setdefault(at, node.start_mark.line + 1)
    if len(document.lines) > _MAX_VALUES:
        raise document.error((), f"its aliases expand to more than {_MAX_VALUES:,} values.")
    if _is_null(node):
        return None
    kinds = _alternatives(annotation)
    for kind in kinds:
        if get_origin(kind) in (tuple, list) and not _fits_as_it_is(node, kinds):
            return [
                _value(document, item, get_args(kind)[0], (*at, index))
                for index, item in enumerate(_items(document, node, get_args(kind)[0], at))
            ]
        if isinstance(node, MappingNode) and _is_section(kind):
            return _section(document, node, kind, at)
        if isinstance(node, MappingNode) and get_origin(kind) is dict:
            return {
                key: _value(document, value, get_args(kind)[1], (*at, key))
                for key, value in _entries(document, node, at)
            }
    if not isinstance(node, ScalarNode):
        wanted = "`key: value` lines" if any(map(_is_section, kinds)) else "one value"
        found = "a list" if isinstance(node, SequenceNode) else "keys (check the indentation)"
        raise document.error(at, f"expected {wanted}, but found {found}.")
    try:
        return _scalar(_text(node), kinds)
    except ValueError as error:
        raise document.error(at, f"the value {error}.") from None


def _fits_as_it_is(node: Node, kinds: list[Any]) -> bool:
    """A lone item stands for a list of one, unless the setting also takes a number or a map."""
    if isinstance(node, MappingNode):
        return any(get_origin(kind) is dict for kind in kinds)
    return isinstance(node, ScalarNode) and float in kinds and not re.search("; *|, +", node.value)


def _section(
    document: Document, node: MappingNode, model: type[BaseModel], at: Location
) -> Written:
    settings = {}
    for key, value in _entries(document, node, at, model):
        annotation = _keys(model)[key]
        # A section whose lines are all commented out keeps its defaults.
        if not _is_null(value) or NoneType in _alternatives(annotation):
            settings[key] = _value(document, value, annotation, (*at, key))
    return settings


def _entries(
    document: Document, node: MappingNode, at: Location, model: type[BaseModel] | None = None
) -> Iterator[tuple[str, Node]]:
    for key_node, value in _rejoin_decimal_commas(node):
        if not isinstance(key_node, ScalarNode):
            raise document.error(at, "a key must be a single name.")
        key = _text(key_node) if model is None else _keyword(_text(key_node))
        earlier = document.lines.get((*at, key))
        document.lines[(*at, key)] = key_node.start_mark.line + 1
        if earlier is not None:
            raise document.error((*at, key), f"this is also set on line {earlier}. Keep one.")
        if model is not None and key not in _keys(model):
            raise document.error((*at, key), f"no such setting. {_suggest_key(key, model)}")
        yield key, value


def _rejoin_decimal_commas(node: MappingNode) -> list[tuple[Node, Node]]:
    """YAML reads {recall: 0,9} as a recall of 0 followed by a key 9."""
    entries: list[tuple[Node, Node]] = []
    for key, value in node.value:
        if entries and _is_null(value) and _split_number(entries[-1][1], key):
            name, whole = entries.pop()
            text = f"{whole.value},{key.value}"
            entries.append((name, ScalarNode(whole.tag, text, whole.start_mark, key.end_mark)))
        else:
            entries.append((key, value))
    return entries


def _split_number(first: Node, second: Node) -> bool:
    return (
        isinstance(first, ScalarNode)
        and isinstance(second, ScalarNode)
        and second.start_mark.index == first.end_mark.index + 1
        and re.fullmatch(r"[+-]?\d+,\d+%?", f"{first.value},{second.value}") is not None
    )


def _items(document: Document, node: Node, kind: Any, at: Location) -> list[Node]:
    if isinstance(node, SequenceNode):
        split = {_split_number(*neighbours) for neighbours in pairwise(node.value)}
        if kind is float and True in split:
            if thousands := _rejoin_thousands(node.value):
                return thousands
            if False in split or any(re.match(r"0\d", str(item.value)) for item in node.value):
                raise document.error(
                    at,
                    "a comma here could mark decimals or thousands, or part two numbers. "
                    "Write [0.5, 45000].",
                )
        return list(node.value)
    if isinstance(node, ScalarNode) and node.style is None:
        parts = re.split(r"; *|, +" if kind is float else r"[,;] *", node.value)
        return [ScalarNode(node.tag, part, node.start_mark, node.end_mark) for part in parts]
    return [node]


def _rejoin_thousands(items: list[Node]) -> list[Node]:
    """YAML reads [30,000, 45,500] as four numbers. The 000 shows that its commas group digits."""
    numbers = [[items[0]]]
    for before, item in pairwise(items):
        if not _split_number(before, item):
            numbers.append([])
        numbers[-1].append(item)
    texts = [",".join(str(part.value) for part in parts) for parts in numbers]
    if not any(",000" in text for text in texts) or not all(
        "." in possible_marks(t) for t in texts
    ):
        return []
    return [
        ScalarNode(parts[0].tag, text.replace(",", ""), parts[0].start_mark, parts[-1].end_mark)
        for parts, text in zip(numbers, texts, strict=True)
    ]


def _scalar(text: str, kinds: list[Any]) -> JsonValue:
    keywords: list[str] = [
        word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)
    ]
    enums: list[type[Enum]] = [
        kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Enum)
    ]
    keywords += [member.value for kind in enums for member in kind]
    for word in keywords:
        if _keyword(word) == _keyword(text):
            return word
    if Path in kinds:
        return text.replace("\\", "/")
    if str in kinds:
        return text
    if int in kinds:
        return parse_count(text)
    if float in kinds:
        return parse_number(text)
    if keywords:
        close = difflib.get_close_matches(_keyword(text), keywords, 1)
        guess = f" (did you mean {close[0]}?)" if close else ""
        raise ValueError(f"must be one of {', '.join(keywords)}{guess}")
    return text


def _suggest_key(key: str, model: type[BaseModel]) -> str:
    if ":" in key:
        return "Put a space after the colon."
    sections = {
        name: kind
        for name, annotation in _keys(Study).items()
        for kind in _alternatives(annotation)
        if _is_section(kind)
    }
    if homes := [name for name, section in sections.items() if key in _keys(section)]:
        return f"It belongs, indented, under {' or '.join(homes)}."
    if key in _keys(Study):
        return "It belongs at the start of a line, not indented."
    if close := difflib.get_close_matches(key, _keys(model), 1):
        return f"Did you mean {close[0]}?"
    return f"The settings here are {', '.join(_keys(model))}."


def _keys(model: type[BaseModel]) -> dict[str, Any]:
    return {info.alias or name: info.annotation for name, info in model.model_fields.items()}


def _alternatives(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for arm in get_args(annotation) for kind in _alternatives(arm)]
    return [annotation]


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _is_null(node: Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def _text(node: ScalarNode) -> str:
    text = str(node.value).replace(_RELEASE_STAND_IN, RELEASE).strip()
    # JSON escapes a rare character as two halves, which YAML leaves apart and nothing can print.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # Word processors curl quotation marks, and YAML then keeps them as part of the value.
    return re.sub("^[\u201c\u2018\u201e](.*)[\u201d\u2019\u201c]$", r"\1", text)


def _keyword(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.casefold())
