"""The commented config that `vocevt init` prints."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import yaml

from vocevt.annotations.table import TIER
from vocevt.corpus import CORPORA
from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.entries import CorpusEntry, Listing
from vocevt.corpus.manifest import SPLITS
from vocevt.corpus.speakers.names import check_rule
from vocevt.corpus.speakers.rules import UserCorpus, as_yaml
from vocevt.corpus.splits import group_entries
from vocevt.corpus.time_split import needs_time_split
from vocevt.drafting.methods import MethodName, choose_method, forest_sections, in_words
from vocevt.drafting.size import estimate_size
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
    "split_by": "remove this once each class has three speakers",
}
_AUTO = '  speaker: auto  # or folder, file, participant, a word of the name like "word 2", or a regular expression'
_OPTIONS = (
    "  # unscored: [unclear]  # labels of spans to leave out of training and scoring",
    "  # unscored_speakers: [interviewer]  # people whose events and talk to leave out",
    "  # channel: 1  # by default the channels are mixed",
)


def draft_config(folder: Path, speaker: str | None = None, method: MethodName | None = None) -> str:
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
    if method not in (None, *get_args(MethodName)):
        raise ConfigError(f"The method is {method!r}. Choose whisper or forest.")
    listing = None if corpus_format.is_slow_to_list else _dry_run(survey)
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
    return "\n".join([*lines, "seed: 0", *_method_lines(survey, listing, method), ""])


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


def _method_lines(survey: Survey, listing: Listing | None, wanted: MethodName | None) -> list[str]:
    """Draft the features, model and filters, with the other choice as comments. None lists ready-made features."""
    if listing is None or listing.features:
        if wanted == "whisper":
            raise ConfigError(f"{survey.section['path']} holds ready-made features, and Whisper needs audio.")
        sections = {name: section for name, section in forest_sections().items() if name != "features"}
        reason = "The corpus brings its features, so this is the online forest on them. It downloads nothing."
        return ["", *_comment(reason), *_sections(sections)]
    size = estimate_size(listing.entries, _settings(survey))
    choice = choose_method(size, listing.is_synthetic, wanted)
    events = list_some(f"{len(lengths)} {name}" for name, lengths in size.event_lengths_s.items())
    other = choice.other
    return [
        "",
        *_comment(f"About {in_words(size.scored_s)} will be scored. Events: {events}."),
        *_comment(f"This is {choice.chosen.title}, {choice.reason}."),
        *_comment(f"A run takes {choice.chosen.cost}."),
        *_sections(choice.chosen.sections),
        "",
        *_comment(f"The other choice is {other.title}: {other.cost}."),
        "# For that, delete the block above, and take the first # off these lines:",
        *(f"# {line}" for line in _sections(other.sections)),
    ]


def _sections(sections: dict[str, Any]) -> list[str]:
    text = yaml.safe_dump(sections, sort_keys=False, default_flow_style=False, allow_unicode=True)
    return text.splitlines()


def _settings(survey: Survey) -> CorpusFormat:
    return CORPORA[survey.section["format"]].model_validate({**survey.section, "test_share": 0})


def _dry_run(survey: Survey) -> Listing:
    """List the corpus as the config would, and fit the config to the speakers that there are."""
    settings = _settings(survey)
    try:
        listing = settings.list_entries(Path())
    except InputError as error:
        listing, problems = Listing(), error.problems
    else:
        problems = [problem.partition("\n")[0] for problem in listing.problems]  # choices come below
        survey.remarks += listing.notes
        survey.speaker_choices = listing.speaker_choices
        if not isinstance(settings, UserCorpus):  # whose labels the survey has counted
            labels = (span.label for entry in listing.entries for span in entry.spans)
            survey.intervals[TIER] = Counter(map(normalise, labels))
        if not any(entry.split for entry in listing.entries):
            _fit_to_speakers(survey, listing.entries, settings)
    survey.remarks += [f"To put right first: {problem}" for problem in problems[:_N_PROBLEMS_SHOWN]]
    if problems[_N_PROBLEMS_SHOWN:]:
        survey.remarks.append(f"vocevt check lists all {len(problems)} problems.")
    return listing


def _fit_to_speakers(survey: Survey, entries: list[CorpusEntry], settings: CorpusFormat) -> None:
    """Fit the classes and splits to the speakers, since each split needs one with events of each class."""
    section, meanings = survey.section, settings.meanings()
    entries = [
        replace(entry, spans=[span for span in entry.spans if meanings.get(normalise(span.label))])
        for entry in entries
    ]
    grouped = zip(entries, group_entries(entries, {}), strict=True)
    said = [(group, meanings[normalise(span.label)]) for entry, group in grouped for span in entry.spans]
    n_having = Counter(name for _, name in set(said))
    if not n_having:
        return
    if max(n_having.values()) == 1:
        if not survey.speaker_choices:  # or there may be more speakers, once the user has chosen
            _fit_to_time(survey, entries, settings, Counter(name for _, name in said))
        return
    kept = [name for name in section.get("classes", n_having) if n_having[name] > 1]
    _keep_classes(survey, kept, meanings, "fewer than two speakers have any")
    n_least = min(n_having[name] for name in kept)
    if n_least == 2:
        section["test_share"] = 0
    elif n_least < _FEW_SPEAKERS:
        survey.remarks.append(
            "With so few speakers, one test split says little. To test on each in turn: vocevt run my.yaml "
            f"--set corpus.folds={min(n_least, 5)} --set output=runs/my-folds"
        )


def _fit_to_time(
    survey: Survey, entries: list[CorpusEntry], settings: CorpusFormat, n_events: Counter[str]
) -> None:
    """Fit the config to a corpus in which no class has two speakers who can be kept apart."""
    if not needs_time_split(entries, settings, {}):
        survey.section["split_by"] = "time"
    survey.remarks.append(
        "No class has two speakers who share no recording, so the splits are made by time, and the figures will "
        "hold only for the voices that were trained on. To learn how it does on others, label two more speakers. "
        "If an interviewer links them, list that person under unscored_speakers."
    )
    if kept := [name for name in survey.section.get("classes", n_events) if n_events[name] >= len(SPLITS)]:
        _keep_classes(survey, kept, settings.meanings(), "they have too few events for three splits")
    else:
        survey.remarks.append("To put right first: label more events, since each of three splits needs some.")


def _keep_classes(survey: Survey, kept: list[str], meanings: dict[str, str], why: str) -> None:
    section = survey.section
    if dropped := [name for name in section.get("classes", kept) if name not in kept]:
        survey.remarks.append(f"Left out, since {why}: {list_some(dropped)}.")
        if "garbage" in CORPORA[section["format"]].model_fields:
            section["garbage"] = [label for label, name in meanings.items() if name in dropped]
        section["classes"] = kept
        section["labels"] = {
            name: labels for name, labels in section.get("labels", {}).items() if name in kept
        }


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
