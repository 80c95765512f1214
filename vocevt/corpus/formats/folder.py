"""A folder of recordings, each with a TextGrid, an EAF file or a label file of the same stem."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from vocevt.annotations import TIERED_SUFFIXES
from vocevt.annotations.tiers import Annotation, Tier
from vocevt.corpus.detections import ReferenceReader, is_unedited
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.files import CorpusFiles, FilePair, pair_files, scan_folder
from vocevt.corpus.formats.annotated import AnnotatedCorpus, TierCollector, has_named_tiers
from vocevt.corpus.merging import merge
from vocevt.corpus.patterns import Patterns, matcher
from vocevt.corpus.speakers.rules import take_splits_from_folders
from vocevt.corpus.stretches import StretchReader
from vocevt.corpus.unusable import refuse_unusable
from vocevt.errors import InputError
from vocevt.runtime.progress import track
from vocevt.text.strings import list_some

_NO_ANNOTATION = ("readme", "licen")


class FolderCorpus(AnnotatedCorpus):
    """Audio with annotation files of the same stem, in any depth of folders."""

    format: Literal["folder"] = "folder"
    suffixes: Patterns = ()
    """The kinds of annotation file to read, such as `.TextGrid`. By default all."""

    def list_entries(self, cache: Path) -> Listing:
        listing = Listing()
        collector = TierCollector(self, listing)
        pairs = self.pairs(listing)
        reader, takes_detections = (
            ReferenceReader(collector.stretches.is_tier_of_marks),
            matcher(self.detections),
        )
        empty, rivals, merged = [], [], []
        for pair in track(pairs, "Reading annotations", len(pairs)):
            try:
                if not (found := reader.read(pair, takes_detections=bool(takes_detections(pair.name)))):
                    continue
                path, tiers = next(iter(found)), [tier for one in found.values() for tier in one.tiers]
                rivals += [
                    str(other) for other in (pair.annotation, *pair.alternatives) if other not in found
                ]
                if len(found) > 1:
                    merged.append(
                        " and ".join([str(path), *(other.name for other in found if other != path)])
                    )
                entry = CorpusEntry(pair.name, pair.audio, "", str(path), extent=_extent(found))
                chosen = _chosen_tiers(found, entry, collector)
                collector.add(entry, path, self.take_participants(entry, tiers, chosen))
            except InputError as error:
                listing.problems += error.problems
                continue
            if not any(tier.spans or tier.blanks or tier.n_bare_boundaries for tier in tiers):
                empty.append(str(path))
        if rivals:
            listing.notes.append(
                f"Empty files and detections beside a person's annotation are not read: {list_some(rivals)}."
            )
        if merged:
            listing.notes.append(
                f"Annotation files with the same stem are read together: {list_some(merged)}."
            )
        if empty:
            listing.notes.append(
                f"Annotation files that hold nothing count as free of events: {list_some(empty)}."
            )
        (listing.notes if listing.entries else listing.problems).extend(reader.findings())
        take_splits_from_folders(listing.entries)
        collector.finish()
        return listing

    def pairs(self, listing: Listing) -> list[FilePair]:
        """List the recordings to read. What has no partner is left out, with a note."""
        from vocevt.audio import skipped_note

        files, excluded = scan_folder(self.path), matcher(self.exclude)
        notes = listing.notes
        listing.problems += files.problems
        if skipped := skipped_note(files.others):
            notes.append(skipped)
        if self.suffixes:
            is_read = matcher([suffix.lstrip("*.") for suffix in self.suffixes])
            files.annotations = {
                name: [path for path in paths if is_read(path.suffix[1:])]
                for name, paths in files.annotations.items()
            }
        pairs = pair_annotations(files)
        annotated = {pair.name for pair in pairs if pair.audio}
        if files.audio and not annotated:
            refuse_unusable(self.path, files.others)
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
        if rivals := [text for p in pairs if p.audio for text in _passed_over(p.audio, files.audio[p.name])]:
            notes.append(f"Of audio files with the same stem one is read: {list_some(rivals)}.")
        return [pair for pair in pairs if pair.audio]


def _extent(files: dict[Path, Annotation]) -> ListedSpan | None:
    """Find the stretch that the first file with tiers covers, if it says."""
    for path, annotation in files.items():
        if path.suffix.lower() in TIERED_SUFFIXES and annotation.duration_s > annotation.start_s:
            return ListedSpan(annotation.start_s, annotation.duration_s, "", str(path))
    return None


def _chosen_tiers(
    files: dict[Path, Annotation], entry: CorpusEntry, collector: TierCollector
) -> Sequence[Tier]:
    """Apply `corpus.tier` to the files that have tiers, and merge what is left of all files."""
    by_file = {path: annotation.tiers for path, annotation in files.items()}
    tiered = [path for path, tiers in by_file.items() if has_tiers(path, tiers)]
    if tiered:
        chosen = collector.choose(entry, [tier for path in tiered for tier in by_file[path]], str(tiered[0]))
        names = {tier.name for tier in chosen}
        by_file |= {path: [tier for tier in by_file[path] if tier.name in names] for path in tiered}
    return merge(by_file, collector.separate_events) if len(by_file) > 1 else next(iter(by_file.values()))


def pair_annotations(files: CorpusFiles) -> list[FilePair]:
    """Pair the files. Detections in a folder of their own do not keep an annotation from finding its audio."""
    pairs = pair_files(files)
    if sum(pair.audio is not None for pair in pairs) == len(files.audio):
        return pairs
    detected = {pair.annotation for pair in pairs if not pair.audio and is_unedited(pair.annotation)}
    if not detected:
        return pairs
    kept = {
        name: [path for path in paths if path not in detected] for name, paths in files.annotations.items()
    }
    return pair_files(replace(files, annotations=kept))


def read_tiers(pair: FilePair) -> Sequence[Tier]:
    """Read the tiers that people made."""
    found = ReferenceReader(StretchReader({}).is_tier_of_marks).read(pair)
    return [tier for annotation in found.values() for tier in annotation.tiers]


def has_tiers(path: Path, tiers: Sequence[Tier] = ()) -> bool:
    """Whether the file's tiers have names: by its format, or by those that were read from a table."""
    return path.suffix.lower() in TIERED_SUFFIXES or has_named_tiers(tiers)


def _passed_over(chosen: Path, paths: Sequence[Path]) -> list[str]:
    return [f"{chosen} and not {path.name}" for path in paths if path != chosen]
