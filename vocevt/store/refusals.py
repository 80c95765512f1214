"""Telling a file that the system refuses from one that is missing or damaged, and saying what to do about it."""

import errno
import os

from vocevt.errors import VocevtError

MISSING = (FileNotFoundError, NotADirectoryError, IsADirectoryError)
"""The errors which mean that there is no such file. Any other says nothing about the file's content."""

LIMITS = {
    errno.EMFILE: "Raise the limit with `ulimit -n 4096`, or use fewer --jobs.",
    errno.ENFILE: "Close other programs, or use fewer --jobs.",
    errno.ENOMEM: "Give the job more memory, or use fewer --jobs.",
}
"""The errors of a process that has reached one of the system's limits, each with its remedy."""

_REMEDIES = LIMITS | {errno.EACCES: "Check its permissions, and close any program that has it open."}


def refusal(verb: str, path: str | os.PathLike[str], error: OSError) -> VocevtError:
    """Make the error for a file that could not be read, written or removed, as `verb` says."""
    remedy = _REMEDIES.get(error.errno or 0, "")
    return VocevtError(f"Cannot {verb} {path}: {error.strerror or error}. {remedy}".rstrip())
