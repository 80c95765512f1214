"""The labels that people usually give to laughter and fillers, and the tiers on which they mean something else."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from vocevt.corpus.marks import strip_punctuation
from vocevt.text.strings import normalise

_KINDS = "speech|speaking|belly|baby|loud|soft|quiet|short|long|voiced|unvoiced|breathy|nervous|social|shared"
USUAL = {
    "laughter": re.compile(
        rf"(({_KINDS})[ _-]?)?(laugh|giggl|chuckl|snicker)(e|s|es|ed|ing|ter|ters)?([ _:(-]*({_KINDS}|\d+))?"
        r"|(ha){2,}h?|@+"
        r"|lach|lachen|lacht|gelächter|rires?|risas?|risos?|risat[ae]|skratt|śmiech|smích|смех"
        r"|笑い?|笑声|웃음"
    ),
    "filler": re.compile(
        r"fillers?|filled[ _-]?pauses?|fp|hesitations?|hésitations?|hes|u+h+m*|u+m+|e+r+m*|e+h+m*|[äöø]+h+m*"
        r"|h?eu+h+|э+м*|えー+っ?と?|フィラー|呃"
    ),
}
_WORDS_OUTSIDE_ENGLISH = ("um", "er")
"""Fillers in English, and ordinary words in German, Dutch, Danish or Portuguese."""
_PHONES = re.compile(r"phon|phn|segment|syllab|\bipa\b|\bmau\b")
MOST_EVENT_LABELS = 50
"""A tier with more labels than this is a transcript."""


@lru_cache(maxsize=1 << 16)  # a transcript repeats its words
def usual_class(label: str) -> str | None:
    """Name the class that a normalised label usually means, if any."""
    bare = strip_punctuation(label) or label
    return next((name for name, usual in USUAL.items() if usual.fullmatch(bare)), None)


def is_word_outside_english(label: str, labels: Collection[str]) -> bool:
    """Whether the label is `um` or `er`, and its tier's labels are a transcript that never says "the"."""
    return (
        label.rstrip(".,;!? ") in _WORDS_OUTSIDE_ENGLISH
        and len(labels) > MOST_EVENT_LABELS
        and not any("the" in other.split() for other in labels)
    )


def holds_phones(tier: str, labels: Iterable[str]) -> bool:
    """Whether a tier's name and short labels suggest phones, among which `uh` and `er` are no fillers."""
    lengths = [len(label) for label in labels] or [1]
    return bool(_PHONES.search(normalise(tier))) and (min(lengths) == 1 or max(lengths) <= 3)
