"""The base of every section of a config, and what keeps stored results valid when a section gains a setting."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator

STORED = {"stored": True}
"""The validation context for settings that vocevt wrote, as in `model_validate(values, context=STORED)`."""

_SCHEDULE = "epochs epoch_frames patience learning_rate"
_ALWAYS_IN_IDENTITY = {
    "online-forest": "trees max_depth max_leaves features_per_split frames_per_split least_leaf_frames "
    "least_gain inherit_frames final_split_frames bagging vote",
    "linear-svm": "costs garbage_share",
    "adaboost-mh": "iterations context_frames learning_rate pairs_per_tree features_per_tree patience",
    "dnn": f"context_frames layers units dropout {_SCHEDULE}",
    "sequence": f"channels layers dropout augmentation {_SCHEDULE}",
    "blend": f"channels layers dropout augmentation {_SCHEDULE} linear_share linear_cost",
    **dict.fromkeys(("moving-average", "constant", "random", "median"), "frames"),
    "exponential": "weight",
    "genetic": "population generations mutation lowest_gene context_frames gene_spacing_frames",
    "least-squares": "context_frames",
    "stacked": "context_frames layers units epochs",
    "best": "folds",
    "compare2013": "energy",
    "log-mel": "bands",
    "whisper": "weights layer bandwidth_hz",
    "ImportanceSettings": "repeats groups",
}
"""The settings that stored keys hold even at their defaults, by `type` or class name. Never add to it."""


@dataclass(frozen=True)
class Formerly:
    """Marks a new setting, or a changed default, with the value that earlier releases behaved as.

    `rule: Annotated[Literal["old", "new"], Formerly("old")] = "new"` gives users "new" and stored models "old".
    """

    value: Any


class Settings(BaseModel):
    """Checked, immutable settings. The string under a field is its entry in the config reference."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def identity(self) -> dict[str, Any]:
        """The values that stand for these settings in a key.

        A setting is left out while it has its default (or its `Formerly` value), so adding one changes no key.
        """
        always = {"type", *_ALWAYS_IN_IDENTITY.get(getattr(self, "type", type(self).__name__), "").split()}
        fields = type(self).model_fields
        neutral = {name: field.get_default(call_default_factory=True) for name, field in fields.items()}
        neutral |= self._former_values()
        changed = {name for name in fields if getattr(self, name) != neutral[name]}
        return self.model_dump(mode="json", include=always | changed)

    @classmethod
    def _former_values(cls) -> dict[str, Any]:
        marks = ((name, mark) for name, field in cls.model_fields.items() for mark in field.metadata)
        return {name: mark.value for name, mark in marks if isinstance(mark, Formerly)}

    @model_validator(mode="before")
    @classmethod
    def _fill_former_values(cls, values: Any, info: ValidationInfo) -> Any:
        """Give stored settings the `Formerly` value of each setting that did not exist when they were written."""
        return (
            cls._former_values() | values if info.context == STORED and isinstance(values, dict) else values
        )
