"""Corpora: one reader for each format, and one place where all of them are checked and split."""

from vocevt.corpus.base import CorpusFormat
from vocevt.corpus.formats.arff import Arff
from vocevt.corpus.formats.folder import FolderCorpus
from vocevt.corpus.formats.lhotse import LhotseCorpus
from vocevt.corpus.formats.mix import Mix
from vocevt.corpus.formats.nxt import NxtCorpus
from vocevt.corpus.formats.svc import Svc
from vocevt.corpus.formats.table import TableCorpus

CORPORA: dict[str, type[CorpusFormat]] = {
    "svc": Svc,
    "arff": Arff,
    "folder": FolderCorpus,
    "table": TableCorpus,
    "nxt": NxtCorpus,
    "lhotse": LhotseCorpus,
    "mix": Mix,
}
