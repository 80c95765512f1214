"""Settings that pick tiers, labels or recordings by name."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from vocevt.text.strings import normalise


def _as_patterns(value: Any) -> Any:
    if isinstance(value, bool):
        return ("*",) if value else ()
    return (value,) if isinstance(value, str | int) else value or ()


Patterns = Annotated[
    tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...], BeforeValidator(_as_patterns)
]
"""One name or several, in which `*` stands for any text. `true` means all."""


def matcher(patterns: Sequence[str]) -> Callable[[str], set[str]]:
    """Make a function from a name to its normalised patterns. Only `*` is special: names hold brackets."""
    exact = set(map(normalise, patterns))
    globs = {text: text.replace("[", "[[]").replace("?", "[?]") for text in exact if "*" in text}

    def match(name: str) -> set[str]:
        if not exact:
            return set()
        name = normalise(name)
        return (exact & {name}) | {text for text, glob in globs.items() if fnmatchcase(name, glob)}

    return match
