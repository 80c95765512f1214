"""How much a corpus holds."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from vocevt.corpus.coverage import count_scored_samples
from vocevt.corpus.manifest import SPLITS, Corpus
from vocevt.frames import SAMPLE_RATE
from vocevt.store.tables import Row

_SVC_CLIPS = (1583, 500, 680)
_SVC_FILLERS = (1710, 556, 722)


class Preview(NamedTuple):
    """What `check` shows of a corpus."""

    rows: list[Row]
    notes: list[str]
    problems: list[str]


def summarise(corpus: Corpus) -> list[Row]:
    """For each split: `hours`, `scored_hours`, `speakers`, `recordings` and `events_<class>` (None if withheld)."""
    rows: list[Row] = []
    for split in SPLITS:
        if recordings := corpus.split(split):
            events = Counter(event.label for recording in recordings for event in recording.events)
            labelled = any(recording.labelled for recording in recordings)
            n_scored = sum(count_scored_samples(recording, corpus.classes) for recording in recordings)
            rows.append(
                {
                    "split": split,
                    "hours": sum(recording.n_samples for recording in recordings) / SAMPLE_RATE / 3600,
                    "scored_hours": n_scored / SAMPLE_RATE / 3600,
                    "speakers": len({recording.speaker for recording in recordings}),
                    "recordings": len(recordings),
                    **{f"events_{name}": events[name] if labelled else None for name in corpus.classes},
                }
            )
    return rows


def compare_with_svc(corpus: Corpus) -> tuple[bool, str]:
    """Whether the splits have the official counts of clips and fillers, and a sentence that says so."""
    rows = summarise(corpus)
    clips = tuple(row["recordings"] for row in rows)
    fillers = tuple(row.get("events_filler") for row in rows)
    first = 0 if corpus.split("train") else 1  # imported posteriors leave train out
    due_clips, due_fillers = _SVC_CLIPS[first:], _SVC_FILLERS[first:]
    # Frame labels merge fillers that touch and lose those shorter than a frame.
    tolerance = 0.02 if corpus.features else 0.0
    is_svc = (
        clips == due_clips
        and fillers[0] is not None
        and all(
            n is None or abs(n - due) <= tolerance * due for n, due in zip(fillers, due_fillers, strict=True)
        )
    )
    found, official = _in_words(clips, fillers), _in_words(due_clips, due_fillers)
    if is_svc:
        return True, f"The splits have {found}, which matches the official split of SVC."
    return False, f"The splits have {found}, where SVC has {official}: the results are not comparable."


def _in_words(clips: Sequence[int], fillers: Sequence[int | None]) -> str:
    n_fillers = " / ".join("?" if n is None else str(n) for n in fillers)
    return f"{' / '.join(map(str, clips))} clips and {n_fillers} fillers"
