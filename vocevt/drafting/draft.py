"""The commented config that `vocevt init` prints."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vocevt.annotations.table import TIER
from vocevt.corpus import CORPORA
from vocevt.corpus.entries import CorpusEntry
from vocevt.corpus.speakers.names import check_rule
from vocevt.corpus.speakers.rules import UserCorpus, as_yaml
from vocevt.drafting.survey import Survey, survey_folder
from vocevt.errors import ConfigError, InputError
from vocevt.runtime.progress import log
from vocevt.text.strings import escape, list_some, normalise, quote

_N_TIERS_SHOWN = 40
_N_LABELS_SHOWN = 20
_N_PROBLEMS_SHOWN = 5
_FEW_SPEAKERS = 10

_COMMENTS = {
    "unscored_table": "spans to leave out of training and scoring",
    "tier": "the tiers to read",
    "exclude": "these have none of the tiers, so they may never have been annotated",
    "labels": "what else means each class; check that none is an ordinary word of your language",
    "garbage": "labels that are known to mean no event",
    "test_share": "too few speakers for a test split as well",
}
_AUTO = '  speaker: auto  # or folder, file, participant, a word of the name like "word 2", or a regular expression'
_OPTIONS = (
    "  # unscored: [unclear]  # labels of spans to leave out of training and scoring",
    "  # unscored_speakers: [interviewer]  # people whose events and talk to leave out",
    "  # channel: 1  # by default the channels are mixed",
)
_METHOD = """\
features: {type: compare2013}
model:
  type: online-forest
  trees: 40
  frames_per_split: 3000
  inherit_frames: true
  final_split_frames: 40
  least_leaf_frames: 5
filters:
  best: {type: best}
seed: 0
"""


def draft_config(folder: Path, speaker: str | None = None) -> str:
    """Draft a config for the corpus in `folder`. Comments say what was seen, and what is left to choose."""
    survey = survey_folder(folder)
    corpus_format = CORPORA[survey.section["format"]]
    if speaker is not None:
        if not issubclass(corpus_format, UserCorpus):
            raise ConfigError(
                f"{folder} has the format {survey.section['format']}, which takes no speaker rule."
            )
        try:
            survey.section["speaker"] = check_rule(speaker)
        except ValueError as error:
            raise ConfigError(f"The speaker rule {quote(speaker)} is not valid: {error}.") from None
    if not corpus_format.is_slow_to_list:
        _dry_run(survey)
    lines = ["# Save this as my.yaml. Then: vocevt check my.yaml && vocevt run my.yaml", *_inventory(survey)]
    for remark in survey.remarks:
        lines += ["#", *_comment(remark)]
    lines.append("corpus:")
    for key, value in survey.section.items():
        comment = f"  # {_COMMENTS[key]}" if key in _COMMENTS else ""
        if isinstance(value, dict):
            if value:
                lines.append(f"  {key}:{comment}")
            lines += [f"    {name}: {_yaml(labels)}" for name, labels in value.items()]
        else:
            lines.append(f"  {key}: {value if key == 'format' else _yaml(value)}{comment}")
    if issubclass(corpus_format, UserCorpus):
        lines += [*_speaker_lines(survey), *_OPTIONS]
        if "garbage" not in survey.section:
            lines.append(f"  # garbage: [cough]  # {_COMMENTS['garbage']}")
    return "\n".join([*lines, _METHOD])


def _speaker_lines(survey: Survey) -> list[str]:
    """Draft `speaker`. Where it is in doubt the user must choose, since drafts are often run unread."""
    if not survey.speaker_choices:
        return [] if "speaker" in survey.section else [_AUTO]
    choices = [f"speaker: {as_yaml(rule)}  # {found}" for rule, found in survey.speaker_choices.items()]
    log.warning(
        "The names do not tell who speaks. Choose a line in the draft, or pass its rule as --speaker:\n  %s",
        "\n  ".join(choices),
    )
    return [
        "  # Who speaks? Take the first # off the line that is right:",
        *(f"  # {line}" for line in choices),
    ]


def _dry_run(survey: Survey) -> None:
    """List the corpus as the config would, and fit the config to the speakers that there are."""
    section = survey.section
    settings = CORPORA[section["format"]].model_validate({**section, "test_share": 0})
    try:
        listing = settings.list_entries(Path())
    except InputError as error:
        problems = error.problems
    else:
        problems = [problem.partition("\n")[0] for problem in listing.problems]  # choices come below
        survey.remarks += listing.notes
        survey.speaker_choices = listing.speaker_choices
        if not isinstance(settings, UserCorpus):  # whose labels the survey has counted
            labels = (span.label for entry in listing.entries for span in entry.spans)
            survey.intervals[TIER] = Counter(map(normalise, labels))
        if not any(entry.split for entry in listing.entries):
            _fit_to_speakers(survey, listing.entries, settings.meanings())
    survey.remarks += [f"To put right first: {problem}" for problem in problems[:_N_PROBLEMS_SHOWN]]
    if problems[_N_PROBLEMS_SHOWN:]:
        survey.remarks.append(f"vocevt check lists all {len(problems)} problems.")


def _fit_to_speakers(survey: Survey, entries: list[CorpusEntry], meanings: dict[str, str]) -> None:
    """Fit the classes and splits to the speakers, since each split needs one with events of each class."""
    section = survey.section
    said = {(entry.speaker, span.label) for entry in entries for span in entry.spans}
    having = {(speaker, meanings.get(normalise(label))) for speaker, label in said}
    n_having = Counter(name for _, name in having if name)
    if not n_having:
        return
    classes = section.get("classes", list(n_having))
    kept = [name for name in classes if n_having[name] > 1]
    if not kept:
        survey.remarks.append(
            "To put right first: training needs events from two speakers or more. For a model of one voice, "
            "give it two recordings or more, and set speaker: file."
        )
        return
    if dropped := [name for name in classes if name not in kept]:
        survey.remarks.append(f"Left out, since fewer than two speakers have any: {list_some(dropped)}.")
        if "garbage" in CORPORA[section["format"]].model_fields:
            section["garbage"] = [label for label, name in meanings.items() if name in dropped]
        section["classes"] = kept
        section["labels"] = {
            name: labels for name, labels in section.get("labels", {}).items() if name in kept
        }
    n_least = min(n_having[name] for name in kept)
    if n_least == 2:
        section["test_share"] = 0
    elif n_least < _FEW_SPEAKERS:
        survey.remarks.append(
            "With so few speakers, one test split says little. To test on each in turn: vocevt run my.yaml "
            f"--set corpus.folds={min(n_least, 5)} --set output=runs/my-folds"
        )


def _inventory(survey: Survey) -> Iterator[str]:
    if survey.intervals:
        yield "#"
        yield "# Tiers, and their labels with counts:" if survey.recordings else "# Labels with counts:"
    for tier in list(survey.intervals)[:_N_TIERS_SHOWN]:
        intervals, untimed = survey.intervals[tier], survey.untimed.get(tier)
        if survey.recordings:
            yield f"#   tier {quote(tier)}{'' if intervals or untimed else ': empty'}"
        for heading, labels in (("", intervals), ("points or unaligned, so without event times: ", untimed)):
            if labels:
                counts = (f"{quote(label, 30)} {n}" for label, n in labels.most_common())
                yield from _comment(heading + list_some(counts, _N_LABELS_SHOWN), " " * 4)
    if hidden := list(survey.intervals)[_N_TIERS_SHOWN:]:
        yield from _comment(f"and the tiers {list_some(map(quote, hidden), _N_TIERS_SHOWN)}", " " * 2)


def _comment(text: str, indent: str = "") -> list[str]:
    start = f"# {indent}"
    return textwrap.wrap(
        escape(text),
        110,
        initial_indent=start,
        subsequent_indent=start,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _yaml(value: Any) -> str:
    """Write a value as YAML. Text is always quoted, so that `no` and `1.0` stay text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, int):
        return str(value)
    text = str(value).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escape(text)}"'
