"""Reading a recording's annotation without vocevt's own unedited detections, against which any model scores well."""

from collections.abc import Callable
from pathlib import Path

from vocevt.annotations import READERS, provenance
from vocevt.annotations.tiers import Annotation, Tier
from vocevt.corpus.files import FilePair
from vocevt.errors import InputError
from vocevt.text.strings import list_some

ADVICE = "Correct them, or if they are right as they are, list their recordings in corpus.detections."


class ReferenceReader:
    """Reads those of a recording's files that hold a person's work, and reports what it passed over."""

    def __init__(self, is_tier_of_marks: Callable[[Tier], bool]) -> None:
        self._is_tier_of_marks = is_tier_of_marks
        self._unedited: list[str] = []
        self._with_added_tiers: list[str] = []

    def read(self, pair: FilePair, *, takes_detections: bool = False) -> dict[Path, Annotation]:
        """Return what people wrote, by file. It is empty if the recording has only detections."""
        filled, empty = {}, dict[Path, Annotation]()
        doubtful = None
        for path in (pair.annotation, *pair.alternatives):
            annotation = READERS[path.suffix.lower()](path, pair.audio)
            unedited = None if takes_detections else provenance.recognise(path, annotation)
            if unedited is None:
                if any(tier.spans or tier.blanks for tier in annotation.tiers):
                    filled[path] = annotation
                empty = empty or {path: annotation}
                continue
            others = [tier for index, tier in enumerate(annotation.tiers) if index not in unedited.tiers]
            if any((tier.spans or tier.blanks) and not self._is_tier_of_marks(tier) for tier in others):
                self._with_added_tiers.append(str(path))
                filled[path] = annotation._replace(tiers=others)
            elif any(tier.spans or tier.blanks for tier in others) and all(
                map(self._is_tier_of_marks, others)
            ):
                filled[path] = annotation  # someone marked what they checked, and found nothing to correct
            elif not unedited.is_certain:
                doubtful = path
        if doubtful and not filled:
            raise InputError(
                f"{doubtful} looks like vocevt's detections, and does not show whether they were corrected. If "
                f"they were, list {pair.name} in corpus.detections; if not, in corpus.exclude."
            )
        if not empty and not filled:
            self._unedited.append(str(pair.annotation))
        return filled or empty

    def findings(self) -> list[str]:
        findings = []
        if self._unedited:
            findings.append(
                f"Recordings with only vocevt's unedited detections are left out ({len(self._unedited)}): "
                f"{list_some(self._unedited)}. {ADVICE}"
            )
        if self._with_added_tiers:
            findings.append(
                f"The tiers that hold vocevt's unedited detections are not read in "
                f"{list_some(self._with_added_tiers)}. {ADVICE}"
            )
        return findings


def is_unedited(path: Path) -> bool:
    """Whether all that the file holds is detections."""
    try:
        annotation = READERS[path.suffix.lower()](path, None)
    except InputError:
        return False
    unedited = provenance.recognise(path, annotation)
    return unedited is not None and len(unedited.tiers) == len(annotation.tiers)
