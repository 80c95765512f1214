"""The elements of an XML file, each with its line."""

from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

from vocevt.errors import InputError
from vocevt.text.files import read_text


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    parent: "Element | None"
    text: str = ""
    """Only of an element without children."""


def read_elements(path: Path) -> list[Element]:
    """List the elements in the order in which they open. No entity is expanded, and no other file is opened."""
    text = read_text(path)
    n_blank_lines = len(text) - len(text.lstrip("\n"))
    parser = expat.ParserCreate()
    elements: list[Element] = []
    pieces: list[str] = []
    current: Element | None = None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal current
        current = Element(tag, attributes, n_blank_lines + parser.CurrentLineNumber, current)
        elements.append(current)
        pieces.clear()

    def end(tag: str) -> None:
        nonlocal current
        if current is elements[-1]:
            elements[-1].text = "".join(pieces).strip()
        current = current.parent if current else None

    def refuse_subset(name: str, system: str | None, public: str | None, has_subset: bool) -> None:
        if has_subset:
            raise InputError(
                f"{path}, line {n_blank_lines + parser.CurrentLineNumber}: its DOCTYPE declares entities or "
                "attributes, which are never expanded. Remove it."
            )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = pieces.append, refuse_subset
    try:
        parser.Parse(text.lstrip(" \n"), True)
    except expat.ExpatError as error:
        raise InputError(
            f"{path}, line {n_blank_lines + error.lineno}: it is not well-formed XML "
            f"({expat.ErrorString(error.code)}). Correct it, or unpack the corpus again."
        ) from None
    return elements
