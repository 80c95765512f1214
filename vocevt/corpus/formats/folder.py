"""A folder of recordings, each with a TextGrid, an EAF file or a label file of the same stem."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache as memoised
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from vocevt.annotations import READERS
from vocevt.annotations.tiers import Tier
from vocevt.corpus.listing import Entry, Listing
from vocevt.corpus.speakers import OwnCorpus, take_splits_from_folders
from vocevt.corpus.tree import Pair, Tree, pair_files, read_tree
from vocevt.corpus.untimed import SpanSorter
from vocevt.errors import InputError
from vocevt.runtime.progress import track
from vocevt.text.strings import list_some, normalise, quote

_NO_ANNOTATION = ("readme", "licen")

Patterns = Annotated[
    tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str | int) else value or ()),
]


class FolderCorpus(OwnCorpus):
    """Audio with annotation files of the same stem, in any depth of folders."""

    format: Literal["folder"] = "folder"
    tier: Patterns = ()
    """The tier or tiers to read, ignoring case; `*` stands for any text. By default all."""
    exclude: Patterns = ()
    """The names of recordings to leave out; `*` stands for any text."""

    def list_entries(self, cache: Path) -> Listing:
        listing, sorter = Listing(), SpanSorter(self.meanings())
        choice = _TierChoice(self.tier)
        pairs = self.pairs(listing.notes)
        blank = []
        for pair in track(pairs, "Reading annotations", len(pairs)):
            entry = Entry(pair.name, pair.audio, "", str(pair.annotation))
            try:
                tiers = read_tiers(pair)
                chosen = choice.among(tiers, pair.annotation) if has_tiers(pair) else tiers
            except InputError as error:
                listing.problems += error.problems
                continue
            entry.tiers = tuple(tier.name for tier in tiers)
            entry.participants = tuple(filter(None, map(_participant, chosen)))
            sorter.add(entry, pair.annotation, (span for tier in chosen for span in tier.spans))
            listing.entries.append(entry)
            if not any(tier.spans for tier in tiers):
                blank.append(str(pair.annotation))
        if blank:
            listing.notes.append(
                f"Annotation files that hold nothing count as free of events: {list_some(blank)}."
            )
        choice.report(listing)
        sorter.report(listing)
        take_splits_from_folders(listing.entries)
        self.name_speakers(listing)
        return listing

    def pairs(self, notes: list[str]) -> list[Pair]:
        """The recordings to read. What has no partner is left out, with a note."""
        tree, excluded = read_tree(self.path), _Matcher(self.exclude)
        pairs = pair_files(tree)
        annotated = {pair.name for pair in pairs if pair.audio}
        if tree.audio and not annotated:
            raise InputError(
                f"{self.path}: none of its {len(tree.audio)} recordings has a TextGrid, EAF or label file of "
                "the same stem. If one table holds all events, set corpus.format to table. To find events "
                "without training, use `vocevt detect`."
            )
        if bare := [name for name in tree.audio if name not in annotated and not excluded.find(name)]:
            notes.append(f"Audio without an annotation file is left out ({len(bare)}): {list_some(bare)}.")
        pairs = [pair for pair in pairs if not excluded.find(pair.name)]
        if not tree.audio:  # imported posteriors need none
            return [pair for pair in pairs if not pair.annotation.stem.casefold().startswith(_NO_ANNOTATION)]
        if lonely := [str(pair.annotation) for pair in pairs if not pair.audio]:
            notes.append(
                f"Files without audio of the same stem are not read ({len(lonely)}): {list_some(lonely)}."
            )
        notes += _passed_over(tree, annotated)
        return [pair for pair in pairs if pair.audio]


def read_tiers(pair: Pair) -> Sequence[Tier]:
    return READERS[pair.annotation.suffix.lower()](pair.annotation, pair.audio).tiers


def has_tiers(pair: Pair) -> bool:
    return pair.annotation.suffix.lower() in (".textgrid", ".eaf")


def _participant(tier: Tier) -> str:
    """ELAN's custom is to name a tier `words@anna`."""
    return (tier.participant or tier.name.partition("@")[2]).strip()


def _passed_over(tree: Tree, annotated: set[str]) -> list[str]:
    rivals = [
        f"{paths[0]} and not {paths[1].name}"
        for files in (tree.annotations, tree.audio)
        for name, paths in files.items()
        if len(paths) > 1 and name in annotated
    ]
    return [f"Of files with the same stem one is read: {list_some(rivals)}."] if rivals else []


class _Matcher:
    """Names and patterns, in which only `*` is special, since tiers' names hold brackets."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._exact = {normalise(pattern): pattern for pattern in patterns}
        self._wild = {
            folded.replace("[", "[[]").replace("?", "[?]"): pattern
            for folded, pattern in self._exact.items()
            if "*" in folded
        }

    def find(self, name: str) -> list[str]:
        """The patterns that match."""
        name = normalise(name)
        exact = [self._exact[name]] if name in self._exact else []
        return exact + [pattern for glob, pattern in self._wild.items() if fnmatchcase(name, glob)]


class _TierChoice:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns, self._find = patterns, memoised(_Matcher(patterns).find)
        self._seen: dict[str, None] = {}
        self._matched: dict[Path, set[str]] = {}

    def among(self, tiers: Sequence[Tier], path: Path) -> Sequence[Tier]:
        """Tiers of one name are all taken. A file with none of the chosen may never have been annotated."""
        if not self._patterns:
            return tiers
        chosen = [tier for tier in tiers if self._find(tier.name)]
        if not chosen:
            raise InputError(
                f"{path} has no tier {list_some(map(quote, self._patterns))} "
                f"(it has: {list_some((tier.name or quote('') for tier in tiers), 20) or 'none'}). "
                "Set corpus.tier to one of them, or list the recording in corpus.exclude."
            )
        self._seen.update(dict.fromkeys(tier.name for tier in tiers))
        self._matched[path] = {normalise(pattern) for tier in chosen for pattern in self._find(tier.name)}
        return chosen

    def report(self, listing: Listing) -> None:
        """A tier that few files have is taken for one speaker's; one that most have is missed in the rest."""
        n_having = Counter(pattern for own in self._matched.values() for pattern in own)
        for pattern in self._patterns if self._matched else ():
            if not n_having[normalise(pattern)]:
                there = f"there are: {list_some(self._seen, 20)}"
                listing.problems.append(
                    f"No file has the tier {quote(pattern)} ({there}). Check corpus.tier."
                )
            elif len(self._matched) / 2 < n_having[normalise(pattern)] < len(self._matched):
                lacking = list_some(
                    str(path) for path, own in self._matched.items() if normalise(pattern) not in own
                )
                listing.notes.append(
                    f"The tier {quote(pattern)} is missing from {lacking}. If it was never annotated there, "
                    "list those recordings in corpus.exclude."
                )
