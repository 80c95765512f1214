"""Telling users of labels that were not taken for events, so that none is ignored in silence."""

from collections import Counter
from collections.abc import Sequence

from vocevt.corpus.usual_labels import USUAL
from vocevt.errors import ConfigError
from vocevt.events.recording import Recording
from vocevt.runtime.progress import log
from vocevt.text.strings import list_some, quote


def keep_understood(
    recordings: Sequence[Recording], wanted: Sequence[str], done: str, problems: list[str]
) -> list[Recording]:
    """Warn of what is not `done` ("cut", "counted"), and add to `problems` each file that only seems free of events."""
    others, untimed, classes = Counter[str](), Counter[str](), set[str]()
    for recording in recordings:
        classes |= recording.classes
        if recording.other_labels or recording.untimed:
            others.update(recording.other_labels)
            untimed += Counter(
                {name: n for name, n in recording.untimed.items() if name in (wanted or [name])}
            )
    example = next((name for name in wanted if name in USUAL), "filler")
    advice = f"Name those that you mean, as in --label cough or --label {example}=uh,um, or choose a --tier."
    if recordings and (unknown := [name for name in wanted if name not in classes and name not in USUAL]):
        raise ConfigError(
            f"No file has the label {list_some(map(quote, unknown))}. There are: "
            f"{list_some(map(quote, sorted({*classes, *others})), 20) or 'none'}."
        )
    beside_events = {label for one in recordings if one.events or one.rejected for label in one.other_labels}
    understood, noted = [], Counter[str]()
    for recording in recordings:
        if recording.other_labels.keys() - beside_events and not recording.has_empty_class_tier:
            problems.append(_not_understood(recording, advice))
        else:
            understood.append(recording)
            noted.update(recording.other_labels)
    if noted:
        files = list_some(dict.fromkeys(str(one.path) for one in understood if one.other_labels), 3)
        log.warning("Not %s, since they mean no class: %s in %s. %s", done, _listed(noted), files, advice)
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
            "Not %s, since another tier with their class comes first: %s. --tier chooses.",
            done,
            _listed(hidden),
        )
    return understood


def _not_understood(recording: Recording, advice: str) -> str:
    if set(recording.other_labels) == {""}:
        return f"{recording.path}: its spans have no labels. Give each one, such as filler or laughter."
    return f"{recording.path}: none of the labels {_listed(recording.other_labels)} is known to mean an event. {advice}"


def _listed(counts: Counter[str]) -> str:
    return list_some((f"{quote(label)} ({n})" for label, n in counts.most_common()), 10)
