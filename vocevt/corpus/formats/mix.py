"""Training data from isolated sounds: clips of events, mixed into background speech as conversation."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from vocevt.corpus.base import CorpusFormat, Label
from vocevt.corpus.listing import Entry, Listing, Span
from vocevt.corpus.manifest import SPLITS, Split
from vocevt.errors import InputError
from vocevt.frames import SAMPLE_RATE
from vocevt.runtime.parallel import parallel_map
from vocevt.store.atomic import replacing
from vocevt.store.checksummed import is_intact, map_checked, writing_with_checksum
from vocevt.store.file_cache import cached_by_file
from vocevt.store.keys import digest_file, key_of
from vocevt.synthesis.sounds import Bank, Sound, list_sounds
from vocevt.text.strings import normalise

_VERSION = 2
"""Raise it when the same sounds and seed give other scenes."""
_LABELS = ".labels"
_MEAN_SCENE_S = 12.8
_FEWEST_SCENES = 8


class Mix(CorpusFormat):
    """Scenes made from a folder of sounds with a subfolder for each kind, or from a table of them."""

    format: Literal["mix"] = "mix"
    hours: float = Field(2, ge=0.01, le=1000)
    """About how much audio to make, for all splits together."""
    speech: tuple[Label, ...] = Field(("speech",), min_length=1)
    """The kinds that are background speech. A kind that is neither this nor a class is a decoy."""
    spoken: tuple[Label, ...] = ("filler", "word")
    """The classes and kinds that are said like words, and so take the talker's pitch, pace and level."""
    hesitation: Label | None = "filler"
    """The class that also gets "uh" and "um" made from each talker's own vowels."""
    mix_seed: int = Field(0, ge=0)
    """Chooses the scenes. It is apart from `seed`, so that repeated runs share them."""

    @model_validator(mode="after")
    def _check_mix(self) -> Self:
        if self.folds or self.channel or self.unscored:
            raise ValueError("the format mix takes no folds, channel or unscored")
        if self.hesitation not in (None, "filler", *self.classes):
            raise ValueError(f'hesitation names "{self.hesitation}", which is not one of the classes')
        return self

    def list_entries(self, cache: Path) -> Listing:
        folder = cache.absolute() / "mixes"
        listing = Listing(is_synthetic=True)
        shares: dict[Split, float] = {"train": 1 - self.dev_share - self.test_share, "dev": self.dev_share}
        if self.test_share:
            shares["test"] = self.test_share
        sounds = list_sounds(self.path, folder, shares, self.split_seed, listing.notes)
        banks = {split: self._sort([sound for sound in sounds if sound.split == split]) for split in shares}
        if problems := [problem for split in shares for problem in self._lacks(banks[split], split)]:
            raise InputError(problems)
        for split, bank in banks.items():
            scenes = folder / key_of(_VERSION, self.mix_seed, split, bank.identity())
            n_scenes = max(_FEWEST_SCENES, round(shares[split] * self.hours * 3600 / _MEAN_SCENE_S))
            paths = [scenes / f"{number:06}.wav" for number in range(n_scenes)]
            digests = cached_by_file(
                scenes / "digests.memo", filter(Path.exists, paths), digest_file, "Checking scenes"
            )
            missing = [path for path in paths if not _is_whole(path, digests.get(path))]
            seed = [self.mix_seed, SPLITS.index(split)]
            list(parallel_map(partial(_write_scene, bank, seed), missing, f"Mixing {split}", local=True))
            listing.entries += [_read_scene(path, split) for path in paths]
        return listing

    def _sort(self, sounds: Sequence[Sound]) -> Bank:
        meanings, speech, spoken = (
            self.meanings(),
            set(map(normalise, self.speech)),
            set(map(normalise, self.spoken)),
        )
        bank = Bank(self.hesitation if self.hesitation in self.classes else None)
        for sound in sounds:
            kind = normalise(sound.kind)
            if kind in speech:
                known = [
                    (onset_s, offset_s, meanings[normalise(name)])
                    for onset_s, offset_s, name in sound.events
                    if normalise(name) in meanings
                ]
                bank.talkers.setdefault(sound.speaker, []).append(sound._replace(events=tuple(known)))
            else:
                label = meanings.get(kind)
                manner = bank.spoken if {kind, normalise(label or kind)} & spoken else bank.bursts
                manner.setdefault(label, []).append(sound)
        return bank

    def _lacks(self, bank: Bank, split: Split) -> list[str]:
        present = {*bank.spoken, *bank.bursts, bank.hesitation}
        present |= {
            event[2] for sounds in bank.talkers.values() for sound in sounds for event in sound.events
        }
        absent = [*([] if bank.talkers else self.speech[:1]), *(c for c in self.classes if c not in present)]
        advice = ", or set corpus.test_share to 0" if split == "test" else ""
        return [
            f'{self.path} has no sounds of the kind "{kind}" for the {split} split. '
            f"Add some, from another speaker for each split{advice}."
            for kind in absent
        ]


def _write_scene(bank: Bank, seed: list[int], path: Path) -> None:
    import soundfile

    from vocevt.synthesis.scene import make_scene

    samples, speaker, events = make_scene(bank, np.random.default_rng([*seed, int(path.stem)]))
    with replacing(path) as unfinished:
        soundfile.write(unfinished, samples, SAMPLE_RATE, "PCM_16")
    with writing_with_checksum(path.with_suffix(_LABELS)) as write:
        write(json.dumps({"audio": digest_file(path), "speaker": speaker, "events": events}).encode())


def _describe(path: Path) -> Any:
    return json.loads(bytes(map_checked(path.with_suffix(_LABELS))))


def _is_whole(path: Path, digest: object) -> bool:
    return is_intact(path.with_suffix(_LABELS)) and _describe(path)["audio"] == digest


def _read_scene(path: Path, split: Split) -> Entry:
    scene = _describe(path)
    spans = [Span(onset_s, offset_s, label, str(path)) for onset_s, offset_s, label in scene["events"]]
    return Entry(f"{split}/{path.stem}", path, scene["speaker"], str(path), split, spans)
