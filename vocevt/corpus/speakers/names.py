"""Rules that find people in recordings' names. They need nothing but the names."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TypeAlias

from vocevt.corpus.manifest import SPLIT_NAMES
from vocevt.errors import InputError
from vocevt.text.strings import normalise, quote

People: TypeAlias = tuple[str, ...]
Range: TypeAlias = tuple[int, int]
"""The first and the last piece of a name, counted from 1, or from -1 at its end."""

_KEYWORDS = ("auto", "folder", "file", "participant")
_POSITION = re.compile(r"[1-9][0-9]?")
_RANGE = r"(-?[1-9][0-9]?)(?:\.\.(-?[1-9][0-9]?))?"
_PIECES = re.compile(rf"(word|part) ?{_RANGE}(?: ?\+ ?{_RANGE})*")
_DATE = r"\d{4}[-_.]\d\d[-_.]\d\d(?!\d)|\d\d[-_.]\d\d[-_.]\d{4}(?!\d)"
_WORD = re.compile(rf"(?:{_DATE})(?![^\W_])|[^\W_]+")
_PART_SHAPE = re.compile(r"0+|A{2,}(?=a(?!a))|A+(?!a)|A?a+")
"""Matches in a word's shape, in which each digit is 0, each capital A, and each other letter a.

It splits JKStory into JK and Story, and JKb into JK and b.
"""


def check_rule(rule: str) -> str:
    """Return the rule in its plain form, or raise a ValueError that says what a rule may be."""
    plain = normalise(rule)
    if plain in _KEYWORDS or _POSITION.fullmatch(plain) or _PIECES.fullmatch(plain):
        return plain
    try:
        if re.compile(rule).groups:
            return rule
    except (re.error, OverflowError) as error:
        raise ValueError(f"{quote(rule)} is not a regular expression: {error}") from None
    raise ValueError(
        'it must be auto, folder, file, participant, words or parts of the name like "word 2" or "part 1..2", '
        'a position from 1, or a regular expression like "^(...)_"'
    )


def find_people(rule: str, names: Sequence[str]) -> list[People]:
    """Find the people in each name, by any checked rule but `auto` and `participant`. A name may give none."""
    if rule == "file":
        return [(name,) for name in names]
    paths = without_split_folders(names)
    if rule == "folder":
        return [
            (path.rpartition("/")[0] or name.rpartition("/")[0] or ".",)
            for name, path in zip(names, paths, strict=True)
        ]
    if _POSITION.fullmatch(rule):
        return _at_position(int(rule), paths)
    if match := _PIECES.fullmatch(rule):
        ranges = [(int(first), int(last or first)) for first, last in re.findall(_RANGE, rule)]
        return [pick(SPLITTERS[match[1]](path), ranges) for path in paths]
    pattern = re.compile(rule)
    groups: list[str | int] = [group for group in pattern.groupindex if group.startswith("speaker")]
    matches = map(pattern.search, names)
    return [tuple(match[group] for group in groups or [1] if match and match[group]) for match in matches]


def splits_in_folders(names: Sequence[str]) -> list[str | None]:
    """Find each name's first folder that is named for a split, if one of them is `train`.

    Without it, `dev` or `val` may be someone's name.
    """
    folders = [
        next((folder for folder in name.split("/")[:-1] if folder.casefold() in SPLIT_NAMES), None)
        for name in names
    ]
    has_train = any(folder and SPLIT_NAMES[folder.casefold()] == "train" for folder in folders)
    return folders if has_train else [None] * len(names)


def without_split_folders(names: Sequence[str]) -> list[str]:
    return [
        f"/{name}".replace(f"/{folder}/", "/", 1)[1:] if folder else name
        for name, folder in zip(names, splits_in_folders(names), strict=True)
    ]


def split_words(name: str) -> list[str]:
    """Split a name into its folders and the words of its stem, normalised. A date is one word."""
    *folders, stem = map(normalise, name.split("/"))
    return [*folders, *(_WORD.findall(stem) or [stem])]


def split_parts(name: str) -> list[str]:
    """Split a name at folders, separators, changes of case, and between letters and digits. A date is one part."""
    parts = []
    for word in _WORD.findall(unicodedata.normalize("NFKC", name)):
        if word.isalnum():
            shape = "".join("0" if c.isdigit() else "A" if c.isupper() else "a" for c in word)
            parts += [word[match.start() : match.end()].casefold() for match in _PART_SHAPE.finditer(shape)]
        else:
            parts.append(word)
    return parts


SPLITTERS: dict[str, Callable[[str], list[str]]] = {"word": split_words, "part": split_parts}


def pick(pieces: Sequence[str], ranges: Sequence[Range]) -> People:
    """Name one person for each range that lies within the pieces."""
    people = []
    for bounds in ranges:
        first, last = (at - 1 if at > 0 else len(pieces) + at for at in bounds)
        if first == last and 0 <= first < len(pieces):
            people.append(pieces[first])
        elif 0 <= first < last < len(pieces):
            runs = groupby(pieces[first : last + 1], str.isdigit)
            people.append("".join("_".join(run) for _, run in runs))
    return tuple(people)


def _at_position(position: int, paths: Sequence[str]) -> list[People]:
    """Take that word of each path, or the last of a shorter one. Serial numbers come off names like anna1."""
    split = [split_words(path) for path in paths]
    for path, words in zip(paths, split, strict=True):
        for at in range(path.count("/"), min(position - 1, len(words) - 2)):
            if words[at].isalpha() and words[at + 1].isdigit():
                raise InputError(
                    f"corpus.speaker, {position}, is unclear in {path}, where {words[at]} {words[at + 1]} may "
                    f'count as one word or two. Write it like "word {position}", which counts them as two.'
                )
    if all(len(words) < position for words in split):
        return [()] * len(paths)
    found = [words[min(position, len(words)) - 1] for words in split]
    stems = [word.rstrip("0123456789 _-") or word for word in found]
    n_names = sum(len(stem) > 2 and not re.search(r"\d", stem) for stem in set(stems))
    are_names = 2 * n_names > len(set(stems)) > 1
    return [(person,) for person in (stems if are_names else found)]
