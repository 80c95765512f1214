"""Training data from isolated sounds: clips of events, mixed into background speech as conversation."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.checks import Lengths
from vocevt.corpus.entries import CorpusEntry, ListedSpan, Listing
from vocevt.corpus.manifest import SPLITS, Split
from vocevt.corpus.settings import Label
from vocevt.corpus.sounds import list_sounds
from vocevt.corpus.summary import Preview
from vocevt.errors import InputError
from vocevt.frames import SAMPLE_RATE
from vocevt.runtime.parallel import parallel_map
from vocevt.store.atomic import replacing
from vocevt.store.checksummed import is_intact, map_checked, writing_with_checksum
from vocevt.store.file_cache import cached_by_file
from vocevt.store.keys import digest_file, key_of
from vocevt.synthesis.sounds import Sound, SoundPool
from vocevt.text.strings import normalise

_VERSION = 2
"""Raise it when the same sounds and seed give other scenes."""
_FOLDER = "mixes"
_LABELS = ".labels"
_MEAN_SCENE_S = 12.8
_FEWEST_SCENES = 8


class Mix(CorpusFormat):
    """Scenes made from a folder of sounds with a subfolder for each kind, or from a table of them."""

    format: Literal["mix"] = "mix"
    hours: float = Field(2, ge=0.01, le=1000)
    """About how much audio to make, for all splits together."""
    speech: tuple[Label, ...] = Field(("speech",), min_length=1)
    """The kinds that are background speech. A kind that is not this, noise or a class is a decoy."""
    spoken: tuple[Label, ...] = ("filler", "word")
    """The classes and kinds that are said like words, and so take the talker's pitch, pace and level."""
    hesitation: Label | None = "filler"
    """The class that also gets "uh" and "um" made from each talker's own vowels."""
    noise: tuple[Label, ...] = ()
    """The kinds that are noise or music, heard under the voices and alone. One listed twice is twice as common."""
    mix_seed: int = Field(0, ge=0)
    """Chooses the scenes. It is apart from `seed`, so that repeated runs share them."""

    @model_validator(mode="after")
    def _check_mix(self) -> Self:
        if self.folds or self.channel or self.track or self.unscored:
            raise ValueError("the format mix takes no folds, channel, track or unscored")
        if self.hesitation not in (None, "filler", *self.classes):
            raise ValueError(f'hesitation names "{self.hesitation}", which is not one of the classes')
        if both := set(map(normalise, self.noise)) & {*map(normalise, self.speech), *self.meanings()}:
            raise ValueError(f'noise names "{min(both)}", which is speech or a class')
        return self

    def list_entries(self, cache: Path) -> Listing:
        listing = Listing(is_synthetic=True)
        for split, pool in self._pools(cache, listing.notes).items():
            folder = cache.absolute() / _FOLDER / key_of(_VERSION, self.mix_seed, split, pool.identity())
            paths = [folder / f"{number:06}.wav" for number in range(self._n_scenes(split))]
            existing = filter(Path.exists, paths)
            digests = cached_by_file(folder / "digests.index", existing, digest_file, "Checking scenes")
            missing = [path for path in paths if not _is_whole(path, digests.get(path))]
            seed = [self.mix_seed, SPLITS.index(split)]
            list(parallel_map(partial(_write_scene, pool, seed), missing, f"Mixing {split}", local=True))
            listing.entries += [_read_scene(path, split) for path in paths]
        return listing

    def preview(self, cache: Path, lengths: Lengths = None) -> Preview:
        """Check the sounds, and tell what will be mixed from them without mixing it."""
        preview = Preview([], [], [])
        for split, pool in self._pools(cache, preview.notes).items():
            n_scenes = self._n_scenes(split)
            size = {"hours": n_scenes * _MEAN_SCENE_S / 3600, "speakers": len(pool.talkers)}
            sounds = {f"sounds_{name}": pool.n_examples(name) for name in self.classes}
            preview.rows.append({"split": split, **size, "recordings": n_scenes, **sounds})
        preview.notes.append("The scenes are mixed when a run first needs them, so the hours are estimates.")
        return preview

    @property
    def _shares(self) -> dict[Split, float]:
        shares = (1 - self.dev_share - self.test_share, self.dev_share, self.test_share)
        return {split: share for split, share in zip(SPLITS, shares, strict=True) if share}

    def _n_scenes(self, split: Split) -> int:
        return max(_FEWEST_SCENES, round(self._shares[split] * self.hours * 3600 / _MEAN_SCENE_S))

    def _pools(self, cache: Path, notes: list[str]) -> dict[Split, SoundPool]:
        """Gather each split's sounds, or raise one InputError with all that is wrong or missing."""
        sounds = list_sounds(self.path, cache.absolute() / _FOLDER, self._shares, self.split_seed, notes)
        pools = {
            split: self._pool(sound for sound in sounds if sound.split == split) for split in self._shares
        }
        if problems := [problem for split, pool in pools.items() for problem in self._lacks(pool, split)]:
            raise InputError(problems)
        return pools

    def _pool(self, sounds: Iterable[Sound]) -> SoundPool:
        meanings = self.meanings()
        speech, spoken = set(map(normalise, self.speech)), set(map(normalise, self.spoken))
        pool = SoundPool(self.hesitation if self.hesitation in self.classes else None)
        noises: dict[str, list[Sound]] = {normalise(kind): [] for kind in self.noise}
        pool.noises = [noises[normalise(kind)] for kind in self.noise]
        for sound in sounds:
            kind = normalise(sound.kind)
            if kind in noises:
                noises[kind].append(sound)
            elif kind in speech:
                known = [
                    (onset_s, offset_s, meanings[normalise(name)])
                    for onset_s, offset_s, name in sound.events
                    if normalise(name) in meanings
                ]
                pool.talkers.setdefault(sound.speaker, []).append(sound._replace(events=tuple(known)))
            else:
                label = meanings.get(kind)
                manner = pool.spoken if {kind, normalise(label or kind)} & spoken else pool.bursts
                manner.setdefault(label, []).append(sound)
        return pool

    def _lacks(self, pool: SoundPool, split: Split) -> list[str]:
        absent = [] if pool.talkers else [self.speech[0]]
        absent += [name for name in self.classes if name != pool.hesitation and not pool.n_examples(name)]
        absent += dict.fromkeys(
            kind for kind, clips in zip(self.noise, pool.noises, strict=True) if not clips
        )
        advice = ", or set corpus.test_share to 0" if split == "test" else ""
        return [
            f'{self.path} has no sounds of the kind "{kind}" for the {split} split. '
            f"Add some, from another speaker for each split{advice}."
            for kind in absent
        ]


def _write_scene(pool: SoundPool, seed: list[int], path: Path) -> None:
    import soundfile

    from vocevt.synthesis.scene import make_scene

    samples, speaker, events = make_scene(pool, np.random.default_rng([*seed, int(path.stem)]))
    with replacing(path) as unfinished:
        soundfile.write(unfinished, samples, SAMPLE_RATE, "PCM_16")
    with writing_with_checksum(path.with_suffix(_LABELS)) as write:
        write(json.dumps({"audio": digest_file(path), "speaker": speaker, "events": events}).encode())


def _describe(path: Path) -> Any:
    return json.loads(bytes(map_checked(path.with_suffix(_LABELS))))


def _is_whole(path: Path, digest: object) -> bool:
    return is_intact(path.with_suffix(_LABELS)) and _describe(path)["audio"] == digest


def _read_scene(path: Path, split: Split) -> CorpusEntry:
    scene = _describe(path)
    spans = [ListedSpan(onset_s, offset_s, label, str(path)) for onset_s, offset_s, label in scene["events"]]
    return CorpusEntry(f"{split}/{path.stem}", path, scene["speaker"], str(path), split, spans)
