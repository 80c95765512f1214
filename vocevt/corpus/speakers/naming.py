"""Which folder or word of the recordings' paths names the speaker.

A guess errs towards too few speakers, which wastes some balance, and not too many, which leaks.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from vocevt.text.strings import normalise

_OCCASIONS = (
    "day week month year visit wave round trial take run part block chunk segment seg task cond condition "
    "mic ch channel left right pre post pretest posttest before after morning evening reading read story "
    "spontaneous spont free dialogue dialog monologue narrative picture wordlist words sentences"
)
"""What one person does several of."""
_SITTINGS = (
    "session sess ses interview conversation conv call meeting talk episode ep recording rec clip file"
)
"""What may be one person's alone, or shared by all. So may a date or a number."""
_GROUPS = (
    "male female man woman adult child patient doctor control native learner "
    "interviewer interviewee experimenter investigator unknown sentence sent utt utterance item sample "
    "laugh laughter filler speech noise wav audio mono stereo raw clean edited final original copy"
)
"""What many people, or their recordings, have in common."""
_PEOPLE = "speaker spk spkr participant subject subj sub informant talker"


def _numbered(*vocabularies: str) -> str:
    return rf"(?:{'|'.join(' '.join(vocabularies).split())})s?[ _-]?\d*"


_DATE = r"\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4}|(?:19|20)\d\d[01]\d[0-3]\d"
_WORD = re.compile(rf"(?:{_DATE}|{_numbered(_OCCASIONS, _SITTINGS, _PEOPLE)}\d)(?![^\W_])|[^\W_]+")
_is_occasion = re.compile(_numbered(_OCCASIONS)).fullmatch
_is_sitting = re.compile(rf"{_numbered(_SITTINGS)}|{_DATE}|\d+").fullmatch
_is_person = re.compile(rf"{_numbered(_PEOPLE)}\d").fullmatch
_is_common = re.compile(_numbered(_OCCASIONS, _SITTINGS, _GROUPS)).fullmatch
_is_code = re.compile(r"(?=.*\d)(?=.*[^\W\d]).+").fullmatch
_is_number = re.compile(r"\d{1,6}").fullmatch


def split_levels(paths: Sequence[Sequence[str]]) -> list[list[str]]:
    """For each position, every path's folder or word there. A short path repeats its last."""
    words = [[*map(normalise, parts[:-1]), *(words_of(parts[-1]) or parts[-1:])] for parts in paths]
    n_levels = max(map(len, words), default=0)
    return [_without_serials([path[min(at, len(path) - 1)] for path in words]) for at in range(n_levels)]


def guess_speakers(paths: Sequence[Sequence[str]]) -> dict[int, list[str]]:
    """Each path's speaker, under the position that names it, from 1. Several positions if each of them may.

    It is the first in which the paths differ, unless later names recur across it: day1/anna, day2/anna.
    """
    levels = split_levels(paths)
    varied = {at: level for at, level in enumerate(levels, 1) if len(set(level)) > 1}
    if not varied:
        return {1: ["/".join(parts) for parts in paths]}
    if all(
        normalise(parts[-1]) == levels[-1][0] for parts in paths
    ):  # kitchen/anna, garden/anna and no one else
        varied[len(levels)] = levels[-1]
    while True:  # past the positions that cannot be the speaker, or that a later one covers
        first_at = min(varied)
        first = varied.pop(first_at)
        if _mostly(_is_person, first):
            return {first_at: first}
        crossing = {at: recurring(level, first) for at, level in varied.items()}
        named = [at for at, words in crossing.items() if _mostly(may_name_someone, words)]
        # Where each number has one name, as in 001_anna, grouping by name is right on either reading.
        is_within_names = _mostly(_is_sitting, first) and any(
            len(set(varied[at])) > 1 and _mostly(_is_name, varied[at]) and not recurring(first, varied[at])
            for at in named
        )
        if not (named and (is_within_names or _mostly(_is_occasion, first))):
            break
        if is_within_names:
            varied = {at: level for at, level in varied.items() if at >= named[0]}
    numbered = [at for at, words in crossing.items() if _may_number_people(varied[at], words, first)]
    return {first_at: first} | {at: varied[at] for at in sorted(named + numbered)}


def words_of(text: str) -> tuple[str, ...]:
    """Split text into normalised words. A date is one word, and so is `take_2`."""
    return tuple(_WORD.findall(normalise(text)))


def may_name_someone(word: str) -> bool:
    return _is_name(word) or bool(_is_code(word) and not _is_common(word))


def recurring(level: Sequence[str], across: Sequence[str]) -> set[str]:
    """The words of `level` that a split by the words of `across` could put on both sides."""
    n_places = Counter(word for word, _ in set(zip(level, across, strict=True)))
    return {word for word, n in n_places.items() if n > 1}


def _may_number_people(level: Sequence[str], crossing: set[str], first: Sequence[str]) -> bool:
    """Under what may be a name, 1, 2, 3 and a, b, c count recordings (our choice), where 104 and 217 may not."""
    words = set(level)
    if 2 * len(crossing) <= len(words):
        return False
    if _mostly(_is_occasion, first):
        return _mostly(lambda word: _is_number(word) or len(word) == 1, words)
    return _mostly(_is_number, words) and all(int(word) > 1 for word in filter(_is_number, words))


def _is_name(word: str) -> bool:
    return bool(_is_person(word)) or (len(word) > 1 and not re.search(r"\d", word) and not _is_common(word))


def _mostly(test: Callable[[str], object], level: Iterable[str]) -> bool:
    words = set(level)
    return 2 * sum(bool(test(word)) for word in words) > len(words)


def _without_serials(level: list[str]) -> list[str]:
    """Strip serial numbers from names: anna1, anna2 and bob1 are two speakers, and f01, f02 and m01 three."""
    stems = [word.rstrip("0123456789 _-") or word for word in level]
    named = len(set(stems)) > 1 and _mostly(lambda stem: len(stem) > 2 and _is_name(stem), stems)
    return stems if named else level
