"""Telling users of labels that were not taken for events, so that none is ignored in silence."""

from collections import Counter
from collections.abc import Sequence

from vocevt.corpus.usual_labels import USUAL
from vocevt.errors import ConfigError, InputError
from vocevt.events.recording import Recording
from vocevt.runtime.progress import log
from vocevt.text.strings import list_some, quote


def report_unread(recordings: Sequence[Recording], wanted: Sequence[str], done: str) -> None:
    """Warn of what is not `done` ("cut", "counted"). Raise an error if the files' labels were not understood at all."""
    others, untimed, classes = Counter[str](), Counter[str](), set[str]()
    for recording in recordings:
        classes |= recording.classes
        if recording.other_labels or recording.untimed:
            others += recording.other_labels
            untimed += Counter(
                {name: n for name, n in recording.untimed.items() if name in (wanted or [name])}
            )
    example = next((name for name in wanted if name in USUAL), "filler")
    advice = f"Name those that you mean, as in --label cough or --label {example}=uh,um."
    files = list_some(dict.fromkeys(str(one.path) for one in recordings if one.other_labels), 3)
    if recordings and (unknown := [name for name in wanted if name not in classes and name not in USUAL]):
        raise ConfigError(
            f"No file has the label {list_some(map(quote, unknown))}. There are: "
            f"{list_some(map(quote, sorted({*classes, *others})), 20) or 'none'}."
        )
    if others and not any(one.events or one.rejected for one in recordings):
        raise InputError(f"{files}: none of the labels {_listed(others)} is known to mean an event. {advice}")
    if others:
        log.warning("Not %s, since they mean no class: %s in %s. %s", done, _listed(others), files, advice)
    if untimed:
        log.warning(
            "Not %s, since they stand inside longer text or have no times of their own: %s.",
            done,
            _listed(untimed),
        )
    if hidden := Counter(
        label for one in recordings for label in one.passed_over if label in (wanted or [label])
    ):
        log.warning(
            "Not %s, since a tier that is named for their class comes first: %s. --tier chooses.",
            done,
            _listed(hidden),
        )


def _listed(counts: Counter[str]) -> str:
    return list_some((f"{quote(label)} ({n})" for label, n in counts.most_common()), 10)
