"""A folder of recordings, each with a TextGrid, an EAF file or a label file of the same stem."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from vocevt.annotations import TIERED_SUFFIXES
from vocevt.annotations.tiers import Tier
from vocevt.corpus.detections import ReferenceReader, is_unedited
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.files import CorpusFiles, FilePair, pair_files, scan_folder
from vocevt.corpus.formats.annotated import AnnotatedCorpus, TierCollector, has_named_tiers
from vocevt.corpus.patterns import matcher
from vocevt.corpus.speakers.rules import take_splits_from_folders
from vocevt.corpus.stretches import StretchReader
from vocevt.errors import InputError
from vocevt.runtime.progress import track
from vocevt.text.strings import list_some

_NO_ANNOTATION = ("readme", "licen")


class FolderCorpus(AnnotatedCorpus):
    """Audio with annotation files of the same stem, in any depth of folders."""

    format: Literal["folder"] = "folder"

    def list_entries(self, cache: Path) -> Listing:
        listing = Listing()
        collector = TierCollector(self, listing)
        pairs = self.pairs(listing)
        reader, takes_detections = (
            ReferenceReader(collector.stretches.is_tier_of_marks),
            matcher(self.detections),
        )
        empty, rivals = [], []
        for pair in track(pairs, "Reading annotations", len(pairs)):
            try:
                if not (found := reader.read(pair, takes_detections=bool(takes_detections(pair.name)))):
                    continue
                path, annotation = found
                rivals += _passed_over(path, (pair.annotation, *pair.alternatives))
                entry = CorpusEntry(pair.name, pair.audio, "", str(path))
                if path.suffix.lower() in TIERED_SUFFIXES and annotation.duration_s > annotation.start_s:
                    entry.extent = ListedSpan(annotation.start_s, annotation.duration_s, "", str(path))
                tiers = chosen = annotation.tiers
                if has_tiers(pair._replace(annotation=path), tiers):
                    chosen = collector.choose(entry, tiers, str(path))
                collector.add(entry, path, self.take_participants(entry, tiers, chosen))
            except InputError as error:
                listing.problems += error.problems
                continue
            if not any(tier.spans or tier.blanks or tier.n_bare_boundaries for tier in tiers):
                empty.append(str(path))
        if rivals:
            listing.notes.append(f"Of annotation files with the same stem one is read: {list_some(rivals)}.")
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
        pairs = pair_annotations(files)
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
        if rivals := [text for p in pairs if p.audio for text in _passed_over(p.audio, files.audio[p.name])]:
            notes.append(f"Of audio files with the same stem one is read: {list_some(rivals)}.")
        return [pair for pair in pairs if pair.audio]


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
    return found[1].tiers if found else []


def has_tiers(pair: FilePair, tiers: Sequence[Tier] = ()) -> bool:
    """Whether the file's tiers have names: by its format, or by those that were read from a table."""
    return pair.annotation.suffix.lower() in TIERED_SUFFIXES or has_named_tiers(tiers)


def _passed_over(chosen: Path, paths: Sequence[Path]) -> list[str]:
    return [f"{chosen} and not {path.name}" for path in paths if path != chosen]
