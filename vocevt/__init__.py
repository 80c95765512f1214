"""Find laughter and fillers in speech, frame by frame."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vocevt.errors import ConfigError, InputError, VocevtError
from vocevt.version import __version__ as __version__

if TYPE_CHECKING:
    from vocevt.api import compare, count, cut, detect, draft_config, review, run, score, write_report
    from vocevt.detection.detector import Detector
    from vocevt.runtime.parallel import workers

__all__ = [
    "ConfigError",
    "Detector",
    "InputError",
    "VocevtError",
    "compare",
    "count",
    "cut",
    "detect",
    "draft_config",
    "review",
    "run",
    "score",
    "workers",
    "write_report",
]

_MODULES = {"Detector": "detection.detector", "workers": "runtime.parallel"}


def __getattr__(name: str) -> Any:
    """Import a name at its first use, since numba is slow to load."""
    if name not in __all__:
        raise AttributeError(f"module 'vocevt' has no attribute {name!r}")
    return getattr(import_module(f"vocevt.{_MODULES.get(name, 'api')}"), name)
