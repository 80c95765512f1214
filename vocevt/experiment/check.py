"""What a config's corpus holds, and all that would stop its runs."""

from dataclasses import dataclass, field

from vocevt.errors import InputError
from vocevt.experiment.config import Config, ImportedPosteriors
from vocevt.experiment.plan import Experiment
from vocevt.experiment.variants import expand
from vocevt.posteriors.imported import arrange
from vocevt.store.tables import Row


@dataclass
class Inspection:
    tables: dict[str, list[Row]] = field(default_factory=dict)
    """By title: one for each fold, and for each corpus of a sweep."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check(config: Config) -> Inspection:
    """Inspect each distinct corpus among the config's runs."""
    distinct: dict[str, Config] = {}
    for run in expand(config):
        distinct.setdefault(repr((run.corpus, isinstance(run.model, ImportedPosteriors) and run.model)), run)
    found = Inspection()
    for run in distinct.values():
        experiment = Experiment(run)
        try:
            imported = experiment.imported
            rows, notes, problems = run.corpus.preview(run.cache, imported.lengths if imported else None)
            if rows:
                found.tables[str(run.output if len(distinct) > 1 else run.corpus.path)] = rows
            found.notes += notes
            found.problems += problems
            if imported and not problems:
                for split in experiment.predicted_splits:
                    arrange(imported, experiment.references[split])
        except InputError as error:
            found.problems += error.problems
    return Inspection(found.tables, list(dict.fromkeys(found.notes)), list(dict.fromkeys(found.problems)))
