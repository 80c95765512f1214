"""Audio to features, and their cache."""

from vocevt.features.base import Extractor
from vocevt.features.compare2013 import Compare2013
from vocevt.features.log_mel import LogMel
from vocevt.features.long_context import LongContext
from vocevt.features.whisper import Whisper

EXTRACTORS: dict[str, type[Extractor]] = {
    "compare2013": Compare2013,
    "long-context": LongContext,
    "log-mel": LogMel,
    "whisper": Whisper,
}
