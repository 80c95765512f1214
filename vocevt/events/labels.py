"""Which class each label in a user's file means, where there is no config to say."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from vocevt.annotations.tiers import Tier, plain_name, split_channel
from vocevt.corpus.marks import strip_punctuation
from vocevt.corpus.patterns import matcher
from vocevt.corpus.usual_labels import MOST_EVENT_LABELS, holds_phones, is_word_outside_english, usual_class
from vocevt.errors import ConfigError
from vocevt.text.strings import normalise, quote

_TRANSCRIPT = re.compile(r"\b(words?|lexeme|ort|orth\w*|transcri\w*|utterances?|sentences?|text)\b")


class Labels:
    """The user's `--label` options: `filler`, any other label, or `filler=uh,um` for just those labels.

    `tiers` are patterns for the tiers to read, as in `corpus.tier`, and `turns_tiers` for those that say who speaks.
    """

    def __init__(
        self, options: Iterable[str] = (), tiers: Sequence[str] = (), turns_tiers: Sequence[str] = ()
    ) -> None:
        self._match_turns = matcher(turns_tiers)
        self.tiers, self._match_tier = tiers, matcher(tiers)
        self._listed: dict[str, str] = {}
        self._closed: set[str] = set()
        wanted = []
        for option in options:
            name, has_list, others = (normalise(part) for part in option.partition("="))
            if not name or (has_list and not others):
                raise ConfigError(
                    f"The label {quote(option)} is incomplete. Write it like filler or filler=uh,um."
                )
            wanted.append(name)
            if has_list:
                self._closed.add(name)
            for label in (name, *filter(None, map(str.strip, others.split(",")))):
                if (earlier := self._listed.setdefault(_bare(label), name)) != name:
                    raise ConfigError(f"The label {quote(label)} cannot mean both {earlier} and {name}.")
        self.wanted = tuple(dict.fromkeys(wanted))
        """The classes that were named."""

    def reads(self, tier: Tier) -> bool:
        return not self.tiers or bool(
            self._match_tier(tier.name) or self._match_tier(split_channel(tier.name)[0])
        )

    def holds_turns(self, tier: Tier) -> bool:
        return bool(self._match_turns(tier.name))

    def class_of(self, label: str) -> str | None:
        """Name the class that a normalised label means, if any."""
        if listed := self._listed.get(_bare(label)):
            return listed
        usual = usual_class(label)
        return None if usual in self._closed else usual

    def classes_on(self, tier: Tier, labels: Collection[str]) -> dict[str, str | None]:
        """Name the class of each of a tier's labels. Among words and phones, fewer labels are events."""
        if holds_phones(tier.name, labels):
            return dict.fromkeys(labels)
        classes = {label: self.class_of(label) for label in labels}
        if is_transcript(tier, labels):
            for label, name in classes.items():
                word = label.rstrip(".,;!? ")
                is_verb = name == "laughter" and word in ("laugh", "laughs", "laughed", "laughing")
                is_word = is_verb or is_word_outside_english(label, labels)
                if is_word and word not in self._listed:
                    classes[label] = None
        return classes


def is_transcript(tier: Tier, labels: Collection[str]) -> bool:
    """Whether a tier's name, or the number of its labels, suggests words or phones."""
    return (
        len(labels) > MOST_EVENT_LABELS
        or bool(_TRANSCRIPT.search(plain_name(tier)))
        or holds_phones(tier.name, labels)
    )


@lru_cache(maxsize=1 << 16)
def _bare(label: str) -> str:
    return strip_punctuation(label) or label
