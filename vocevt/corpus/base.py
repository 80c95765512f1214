"""What a corpus format must provide, and the loading that all formats share."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from vocevt.corpus.checks import Lengths, check_listing
from vocevt.corpus.entries import Listing
from vocevt.corpus.manifest import Corpus
from vocevt.corpus.settings import CorpusSettings
from vocevt.corpus.settings import UserPath as UserPath
from vocevt.corpus.summary import Preview, summarise
from vocevt.errors import InputError


class CorpusFormat(CorpusSettings):
    """A format lists what its files say. Checking that and making splits are the same for all formats."""

    is_slow_to_list: ClassVar[bool] = False
    """If true, `init` drafts a config without reading the corpus."""

    @classmethod
    def recognises(cls, folder: Path) -> bool:
        """Whether `init` should propose this format for the folder."""
        return False

    @abstractmethod
    def list_entries(self, cache: Path) -> Listing:
        """List all that the corpus's files say. What is wrong in them goes into the listing's problems."""

    def inspect(self, cache: Path, lengths: Lengths = None) -> tuple[Corpus, list[str]]:
        """Read as much of the corpus as can be read, and list all its problems."""
        try:
            listing = self.list_entries(cache)
        except InputError as error:
            listing = Listing(problems=error.problems)
        return check_listing(listing, self, cache, lengths)

    def preview(self, cache: Path, lengths: Lengths = None) -> Preview:
        """Summarise the corpus for `check`. A format that makes its audio overrides this to make none."""
        corpus, problems = self.inspect(cache, lengths)
        return Preview(summarise(corpus), list(corpus.notes), problems)

    def load(self, cache: Path, lengths: Lengths = None) -> Corpus:
        """Read the checked corpus, or raise one InputError with all its problems."""
        corpus, problems = self.inspect(cache, lengths)
        if problems:
            raise InputError(problems)
        return corpus
