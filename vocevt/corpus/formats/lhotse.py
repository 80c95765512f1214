"""A corpus that lhotse has prepared: manifests of recordings, and of supervisions with aligned words."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from vocevt.annotations.lhotse import Recording, Source, Supervision, read_manifest
from vocevt.annotations.tiers import ANNOTATED, Span, Tier, exact
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.files import AudioFinder, scan_folder
from vocevt.corpus.formats.annotated import AnnotatedCorpus, TierCollector
from vocevt.corpus.manifest import SPLIT_NAMES, Split
from vocevt.corpus.marks import split_words, strip_punctuation
from vocevt.corpus.patterns import Patterns, matcher
from vocevt.corpus.settings import UserPath
from vocevt.errors import InputError
from vocevt.text.strings import list_some, normalise, quote

_SUPERVISIONS = re.compile(r"(.*)supervisions(.*)\.jsonl?(\.gz)?")
_ENDINGS = (".jsonl.gz", ".jsonl", ".json.gz", ".json")
_WORD_ALIGNMENTS = ("word", "words")
_ALIGNMENT_SLACK_S = 1.0

_Placed = tuple[str, Supervision]


class Manifests(NamedTuple):
    recordings: Path
    supervisions: Path


class LhotseCorpus(AnnotatedCorpus):
    """lhotse's manifests of recordings and supervisions. Their commands are never run, nor their URLs opened."""

    format: Literal["lhotse"] = "lhotse"
    path: UserPath
    """The folder of the manifests."""
    audio: UserPath | None = None
    """Where to find audio that has moved, or by its recording's id audio that a command or URL stands for."""
    manifests: Patterns = ()
    """The names of the supervision manifests to read; `*` stands for any text. By default all."""
    tier: Patterns = ()
    """The kinds of alignment to read. By default `word` or `words`."""
    gaps: Literal["auto", "unscored", "garbage"] = "auto"
    """What audio outside the supervisions is. With `auto` it is unscored, unless each supervision is an event."""

    states_speakers: ClassVar[bool] = True
    marks_repeat_events: ClassVar[bool] = False

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        return bool(_find_supervisions(folder))

    def find_manifests(self) -> list[Manifests]:
        """Pair each manifest of supervisions with the one that has `recordings` in its name instead."""
        is_chosen, pairs = matcher(self.manifests or ["*"]), []
        for path in _find_supervisions(self.path):
            name = _SUPERVISIONS.fullmatch(path.name)
            if name and (is_chosen(path.name) or is_chosen(path.relative_to(self.path).as_posix())):
                partners = [path.with_name(f"{name[1]}recordings{name[2]}{ending}") for ending in _ENDINGS]
                if not (recordings := next(filter(Path.exists, partners), None)):
                    raise InputError(f"{path} has no {partners[0].name} beside it. Put that manifest there.")
                pairs.append(Manifests(recordings, path))
        if not pairs:
            raise InputError(
                f"{self.path} holds no manifest like supervisions.jsonl.gz. Check corpus.path"
                f"{' and corpus.manifests' if self.manifests else ''}."
            )
        return pairs

    def list_entries(self, cache: Path) -> Listing:
        listing, pairs = Listing(), self.find_manifests()
        collector, excluded = TierCollector(self, listing), matcher(self.exclude)
        supervised = [_by_recording(pair.supervisions) for pair in pairs]
        everything = [one for found in supervised for placed in found.values() for _, one in placed]
        self._check_alignments(everything)
        skips_gaps, finder = self._skips_gaps(everything), AudioFinder(self.audio or self.path)
        unsupervised = []
        for pair, by_recording, split in zip(pairs, supervised, self._splits(pairs), strict=True):
            for place, recording in read_manifest(pair.recordings, Recording):
                placed, where = by_recording.pop(recording.id, None), f"{pair.recordings}, {place}"
                if excluded(recording.id):
                    continue
                if placed is None:
                    unsupervised.append(recording.id)
                    continue
                try:
                    for name, source, heard in _by_source(recording, placed, pair.supervisions, where):
                        audio = self._find_audio(source, name, pair.recordings, finder, where)
                        entry = CorpusEntry(name, audio, "", where, split, group=recording.id)
                        entry.extent = ListedSpan(0.0, recording.duration, "", where)
                        tiers = self._tiers(heard, source, pair.supervisions, skips_gaps=skips_gaps)
                        tiers = self.take_participants(entry, tiers, tiers)
                        if any(tier.name != ANNOTATED for tier in tiers) and not excluded(name):
                            collector.add(entry, pair.supervisions, tiers, is_stated=True)
                except InputError as error:
                    listing.problems += error.problems
            listing.problems += [
                f"{pair.supervisions}, {placed[0][0]}: {pair.recordings.name} has no recording {quote(name)}."
                for name, placed in by_recording.items()
                if not excluded(name)
            ]
        if unsupervised:
            listing.notes.append(
                f"Recordings without supervisions are left out ({len(unsupervised)}): {list_some(unsupervised)}."
            )
        collector.finish()
        return listing

    def _splits(self, pairs: Sequence[Manifests]) -> list[Split | None]:
        """Read the splits from the manifests' names or folders, if one of them is train."""
        paths = (pair.supervisions.relative_to(self.path).as_posix().casefold() for pair in pairs)
        named = (
            [SPLIT_NAMES[word] for word in re.findall("[a-z]+", path) if word in SPLIT_NAMES]
            for path in paths
        )
        splits = [names[-1] if names else None for names in named]
        return splits if "train" in splits and set(splits) != {"train"} else [None] * len(pairs)

    def _check_alignments(self, supervisions: Sequence[Supervision]) -> None:
        kinds = sorted({kind for supervision in supervisions for kind in supervision.alignment or ()})
        for pattern in self.tier:
            if not any(map(matcher([pattern]), kinds)):
                raise InputError(
                    f"{self.path} has no alignment {quote(pattern)} (it has: {list_some(kinds) or 'none'}). "
                    "Check corpus.tier."
                )

    def _skips_gaps(self, supervisions: Sequence[Supervision]) -> bool:
        if self.gaps != "auto":
            return self.gaps == "unscored"
        meanings, is_garbage = self.meanings(), matcher(self.garbage)
        texts = {normalise(supervision.text or "") for supervision in supervisions}
        return not all(text in meanings or is_garbage(text) for text in texts)

    def _find_audio(self, source: Source, name: str, manifest: Path, finder: AudioFinder, where: str) -> Path:
        """Find a source's file. A relative path counts from a folder above the manifest, or from the current one."""
        if source.type != "file":
            if self.audio and (found := finder.find(name)[1]):
                return found
            raise InputError(
                f"{where}: the audio of {name} is a {quote(source.type)}, and vocevt runs no command and opens "
                f"no URL. Save it as {name}.wav, and set corpus.audio to its folder."
            )
        places = [folder / source.source for folder in (*manifest.absolute().parents, Path.cwd())]
        if not self.audio and (found := next(filter(os.path.isfile, places), None)):
            return found
        return finder.find(source.source)[1] or (self.audio or manifest.parent) / source.source

    def _tiers(
        self, placed: Sequence[_Placed], source: Source, path: Path, *, skips_gaps: bool
    ) -> Sequence[Tier]:
        """Make a tier for each speaker and channel. If all supervisions have all channels, those are mixed."""
        is_mixed = all(set(source.channels) <= set(supervision.channel) for _, supervision in placed)
        spans: dict[tuple[str, int | None, str], list[Span]] = {}
        for place, supervision in placed:
            numbers = [n for n, channel in enumerate(source.channels, 1) if channel in supervision.channel]
            words = self.spans_of(supervision, path, place)
            for channel in [None] if is_mixed else numbers:
                spans.setdefault(("words", channel, supervision.speaker or ""), []).extend(words)
                if skips_gaps and supervision.duration:
                    whole = _whole(supervision, ANNOTATED, place)
                    spans.setdefault((ANNOTATED, channel, supervision.speaker or ""), []).append(whole)
        return [Tier(name, found, channel, speaker) for (name, channel, speaker), found in spans.items()]

    def spans_of(self, supervision: Supervision, path: Path, place: str) -> list[Span]:
        """List the aligned words, and without times those of the text that the alignment lacks."""
        whole = _whole(supervision, (supervision.text or "").strip(), place)
        is_chosen = matcher(self.tier or _WORD_ALIGNMENTS)
        spans = [
            Span(item.start, exact(item.start + item.duration), item.symbol, None, place)
            for kind, items in (supervision.alignment or {}).items()
            if is_chosen(kind)
            for item in items
            if item.symbol.strip()
        ]
        if not spans:
            return [whole] if whole.label else []
        for span in spans:
            if not whole.onset_s - _ALIGNMENT_SLACK_S <= span.onset_s <= whole.offset_s + _ALIGNMENT_SLACK_S:
                raise InputError(
                    f"{path}, {place}: {quote(span.label)} is aligned at {span.onset_s:g} s, outside its supervision "
                    f"({whole.onset_s:g} to {whole.offset_s:g} s). Count alignments from the recording's start."
                )
        return spans + [whole._replace(label=word, aligned=False) for word in _unaligned(whole.label, spans)]


def _find_supervisions(folder: Path) -> list[Path]:
    files = scan_folder(folder)
    paths = [*files.others, *(path for paths in files.annotations.values() for path in paths)]
    return sorted(path for path in paths if _SUPERVISIONS.fullmatch(path.name))


def _by_recording(path: Path) -> dict[str, list[_Placed]]:
    found: dict[str, list[_Placed]] = {}
    for place, supervision in read_manifest(path, Supervision):
        found.setdefault(supervision.recording_id, []).append((place, supervision))
    return found


def _by_source(
    recording: Recording, placed: Sequence[_Placed], path: Path, where: str
) -> Iterator[tuple[str, Source, list[_Placed]]]:
    """Yield a name and the supervisions for each file. One on several files, as on an array, goes to the first."""
    if changes := [
        transform.name for transform in recording.transforms or () if transform.name != "Resample"
    ]:
        raise InputError(
            f"{where}: {recording.id} is changed by {quote(changes[0])}, so its times and sound are not its "
            "file's. List it in corpus.exclude."
        )
    index_of = {
        channel: index for index, source in enumerate(recording.sources) for channel in source.channels
    }
    heard: dict[int, list[_Placed]] = {}
    for place, supervision in placed:
        if missing := [channel for channel in supervision.channel if channel not in index_of]:
            raise InputError(f"{path}, {place}: {recording.id} has no channel {missing[0]}. Check {where}.")
        heard.setdefault(min(index_of[channel] for channel in supervision.channel), []).append(
            (place, supervision)
        )
    for index in sorted(heard):
        source = recording.sources[index]
        name = f"{recording.id} ch{source.channels[0] + 1}" if recording.sources[1:] else recording.id
        yield name, source, heard[index]


def _whole(supervision: Supervision, label: str, place: str) -> Span:
    return Span(supervision.start, exact(supervision.start + supervision.duration), label, None, place)


def _unaligned(text: str, aligned: Sequence[Span]) -> list[str]:
    """List the words and tags that the text has more often than the alignment. Aligners skip [laughter]."""

    def words_of(label: str) -> list[str]:
        return split_words(label) or [normalise(label)]

    n_aligned = Counter(strip_punctuation(word) for span in aligned for word in words_of(span.label))
    lacking = []
    for word in filter(None, words_of(text)):
        n_aligned[strip_punctuation(word)] -= 1
        if n_aligned[strip_punctuation(word)] < 0:
            lacking.append(word)
    return lacking
