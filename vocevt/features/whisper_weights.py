"""Finding, downloading and inspecting the weights of a Whisper model."""

import functools
import logging
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import safetensors

from vocevt.errors import VocevtError
from vocevt.runtime.progress import log
from vocevt.store.keys import digest_file

WEIGHTS_VARIABLE = "VOCEVT_WEIGHTS"
PINNED_REVISIONS = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
"""Commits on Hugging Face, so that a change there cannot make the stored models unusable."""

_FILE = "model.safetensors"
_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>\w[\w.-]*))?")
_PROGRESS_LINE_EVERY_S = 15


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    digest: str
    width: int
    n_layers: int


def find_checkpoint(weights: str) -> Checkpoint:
    """Find the weights in the folder given, under $VOCEVT_WEIGHTS, or on Hugging Face."""
    folder, on_hub = Path(weights), _HUB_NAME.fullmatch(weights)
    if folder.is_dir():
        path = _in_folder(folder)
    elif os.environ.get(WEIGHTS_VARIABLE):
        path = _in_folder(Path(os.environ[WEIGHTS_VARIABLE], Path(on_hub["name"] if on_hub else folder).name))
    elif on_hub:
        path = _from_hub(on_hub["name"], on_hub["revision"] or PINNED_REVISIONS.get(on_hub["name"]))
    else:
        path = _in_folder(folder)
    status = path.stat()
    return _inspect(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _in_folder(folder: Path) -> Path:
    if not (folder / _FILE).is_file():
        raise VocevtError(
            f"There is no {folder / _FILE}. Put the {_FILE} of a Whisper model there, or set "
            f"{WEIGHTS_VARIABLE} to a folder that holds {folder.name}/{_FILE}."
        )
    return (folder / _FILE).absolute()


def _from_hub(name: str, revision: str | None) -> Path:
    """Take the file from Hugging Face's cache, and download it only if it is not there."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, _FILE, revision=revision), str):
        return Path(cached)
    log.info("Downloading %s from Hugging Face. This happens once.", name)
    try:
        return Path(hf_hub_download(name, _FILE, revision=revision, tqdm_class=_progress_bar(name)))
    except Exception as error:  # what a failed download raises depends on the hub's HTTP client
        raise VocevtError(
            f"Cannot download {name} from Hugging Face: {_cause(error)}. If that cannot be mended, copy its "
            f"{_FILE} to FOLDER/{Path(name).name}/ and set {WEIGHTS_VARIABLE}=FOLDER."
        ) from None


def _progress_bar(name: str) -> type:
    """Make a tqdm class that obeys --quiet, and that writes seldom to anything but a terminal."""
    from tqdm import tqdm

    options = {"desc": name, "disable": not log.isEnabledFor(logging.INFO)}
    if not sys.stderr.isatty():
        options["mininterval"] = _PROGRESS_LINE_EVERY_S

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **given: object) -> None:
            super().__init__(**given | options)

    return Bar


def _cause(error: BaseException) -> str:
    """Describe the error that began the chain, since the hub calls most of them a lack of connection."""
    while error.__cause__:
        error = error.__cause__
    lines = str(error).strip().splitlines()
    return f"{lines[0].rstrip('.')} ({type(error).__name__})" if lines else type(error).__name__


@functools.lru_cache(maxsize=8)
def _inspect(path: Path, _stamp: tuple[int, ...]) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            width = file.get_slice("model.encoder.conv1.weight").get_shape()[0]
            names = file.keys()
        n_layers = sum(name.startswith("model.encoder.") and name.endswith(".fc2.weight") for name in names)
        return Checkpoint(path, digest_file(path), width, n_layers)
    except (OSError, safetensors.SafetensorError) as error:
        raise VocevtError(
            f"Cannot read {path} as the weights of a Whisper model: {error}. Fetch the file again."
        ) from None
