"""A genetic search over vectors of numbers. It knows nothing of what they mean."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field

from vocevt.arrays import Array
from vocevt.settings import Settings


class Search(Settings):
    population: int = Field(250, ge=4, le=100_000)
    """Individuals in each generation."""
    generations: int = Field(100, ge=1, le=100_000)
    """How many generations to breed."""
    mutation: float = Field(0.001, ge=0, le=1)
    """The chance that a child's gene is replaced by a random value."""
    lowest_gene: float = Field(-1, ge=-1, le=0)
    """Genes are drawn between this and 1. With 0 no weight is negative."""

    def evolve(
        self, fitness: Callable[[Array], Array], n_genes: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array]]:
        """Yield the first, random population and each generation after it: genes and fitness, fittest first.

        `fitness` scores each row of an (n, n_genes) array. A child is the mean of two parents. It competes
        with one of them alone: if the fittest of all survived, averaging would make them alike within a few
        generations.
        """
        genes = rng.uniform(self.lowest_gene, 1, (self.population, n_genes))
        scores = fitness(genes)
        for generation in range(self.generations + 1):
            if generation:
                children = (genes + genes[rng.permutation(self.population)]) / 2
                mutated = rng.random(children.shape) < self.mutation
                children[mutated] = rng.uniform(self.lowest_gene, 1, mutated.sum())
                theirs = fitness(children)
                genes = np.where((theirs >= scores)[:, None], children, genes)
                scores = np.maximum(theirs, scores)
            order = np.argsort(-scores, kind="stable")
            yield genes[order], scores[order]
