"""A folder of recordings, each with a TextGrid, an EAF file or a label file of the same stem."""

from collections import Counter
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from vocevt.annotations import READERS, TIERED_SUFFIXES
from vocevt.annotations.tiers import Tier
from vocevt.corpus.entries import CorpusEntry, Listing
from vocevt.corpus.files import CorpusFiles, FilePair, pair_files, scan_folder
from vocevt.corpus.marks import SpanCollector
from vocevt.corpus.speakers.rules import UserCorpus, take_splits_from_folders
from vocevt.errors import InputError
from vocevt.runtime.progress import track
from vocevt.text.strings import list_some, normalise, quote

_NO_ANNOTATION = ("readme", "licen")

Patterns = Annotated[
    tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, str | int) else value or ()),
]


class FolderCorpus(UserCorpus):
    """Audio with annotation files of the same stem, in any depth of folders."""

    format: Literal["folder"] = "folder"
    tier: Patterns = ()
    """The tier or tiers to read, ignoring case; `*` stands for any text. By default all."""
    exclude: Patterns = ()
    """The names of recordings to leave out; `*` stands for any text."""

    def list_entries(self, cache: Path) -> Listing:
        listing, collector = Listing(), SpanCollector(self.meanings())
        choice = _TierChoice(self.tier)
        pairs = self.pairs(listing.notes)
        blank = []
        for pair in track(pairs, "Reading annotations", len(pairs)):
            entry = CorpusEntry(pair.name, pair.audio, "", str(pair.annotation))
            try:
                tiers = read_tiers(pair)
                chosen = choice.among(tiers, pair.annotation) if has_tiers(pair) else tiers
            except InputError as error:
                listing.problems += error.problems
                continue
            entry.tiers = tuple(tier.name for tier in tiers)
            entry.participants = tuple(filter(None, map(_participant, chosen)))
            collector.add(entry, pair.annotation, (span for tier in chosen for span in tier.spans))
            listing.entries.append(entry)
            if not any(tier.spans for tier in tiers):
                blank.append(str(pair.annotation))
        if blank:
            listing.notes.append(
                f"Annotation files that hold nothing count as free of events: {list_some(blank)}."
            )
        choice.report(listing)
        collector.report(listing)
        take_splits_from_folders(listing.entries)
        self.name_speakers(listing)
        return listing

    def pairs(self, notes: list[str]) -> list[FilePair]:
        """List the recordings to read. What has no partner is left out, with a note."""
        files, excluded = scan_folder(self.path), _matcher(self.exclude)
        pairs = pair_files(files)
        annotated = {pair.name for pair in pairs if pair.audio}
        if files.audio and not annotated:
            raise InputError(
                f"{self.path}: none of its {len(files.audio)} recordings has a TextGrid, EAF or label file of "
                "the same stem. If one table holds all events, set corpus.format to table. To find events "
                "without training, use `vocevt detect`."
            )
        if alone := [name for name in files.audio if name not in annotated and not excluded(name)]:
            notes.append(f"Audio without an annotation file is left out ({len(alone)}): {list_some(alone)}.")
        pairs = [pair for pair in pairs if not excluded(pair.name)]
        if not files.audio:  # imported posteriors need none
            return [pair for pair in pairs if not pair.annotation.stem.casefold().startswith(_NO_ANNOTATION)]
        if lonely := [str(pair.annotation) for pair in pairs if not pair.audio]:
            notes.append(
                f"Files without audio of the same stem are not read ({len(lonely)}): {list_some(lonely)}."
            )
        notes += _passed_over(files, annotated)
        return [pair for pair in pairs if pair.audio]


def read_tiers(pair: FilePair) -> Sequence[Tier]:
    return READERS[pair.annotation.suffix.lower()](pair.annotation, pair.audio).tiers


def has_tiers(pair: FilePair) -> bool:
    return pair.annotation.suffix.lower() in TIERED_SUFFIXES


def _participant(tier: Tier) -> str:
    """Whose tier it is: as the file says, or from a name like `words@anna`, as is the custom in ELAN."""
    return (tier.participant or tier.name.partition("@")[2]).strip()


def _passed_over(files: CorpusFiles, annotated: set[str]) -> list[str]:
    rivals = [
        f"{paths[0]} and not {paths[1].name}"
        for name, paths in (*files.annotations.items(), *files.audio.items())
        if len(paths) > 1 and name in annotated
    ]
    return [f"Of files with the same stem one is read: {list_some(rivals)}."] if rivals else []


def _matcher(patterns: Sequence[str]) -> Callable[[str], set[str]]:
    """Make a function from a name to its normalised patterns. Only `*` is special: names hold brackets."""
    exact = set(map(normalise, patterns))
    globs = {text: text.replace("[", "[[]").replace("?", "[?]") for text in exact if "*" in text}

    def match(name: str) -> set[str]:
        name = normalise(name)
        return (exact & {name}) | {text for text, glob in globs.items() if fnmatchcase(name, glob)}

    return match


class _TierChoice:
    """Applies `corpus.tier` to each file, and reports the tiers that files lack."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns, self._find = patterns, _matcher(patterns)
        self._seen: dict[str, None] = {}
        self._matched: dict[Path, set[str]] = {}

    def among(self, tiers: Sequence[Tier], path: Path) -> Sequence[Tier]:
        """Return the chosen tiers. A file with none is refused, since it may never have been annotated."""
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
        self._matched[path] = {pattern for tier in chosen for pattern in self._find(tier.name)}
        return chosen

    def report(self, listing: Listing) -> None:
        """Report a tier that no file has, or that most have and some lack. A rare one is one speaker's."""
        n_having = Counter(pattern for found in self._matched.values() for pattern in found)
        for pattern in self._patterns if self._matched else ():
            if not n_having[normalise(pattern)]:
                found = f"No file has the tier {quote(pattern)} (there are: {list_some(self._seen, 20)})"
                listing.problems.append(f"{found}. Check corpus.tier.")
            elif len(self._matched) / 2 < n_having[normalise(pattern)] < len(self._matched):
                lacking = list_some(
                    str(path) for path, found in self._matched.items() if normalise(pattern) not in found
                )
                listing.notes.append(
                    f"The tier {quote(pattern)} is missing from {lacking}. If it was never annotated there, "
                    "list those recordings in corpus.exclude."
                )
