"""The genetic search beside scipy and scikit-learn, and every filter on the paper's forest."""

import numpy as np
from scipy.ndimage import correlate1d
from sklearn.metrics import roc_auc_score

from scripts.bench.harness import Bench, show, timed
from vocevt.detection.decoding import tune_decoding
from vocevt.experiment.evaluate import evaluate
from vocevt.experiment.smooth import smooth
from vocevt.experiment.train import train
from vocevt.experiment.tune import tune_filters
from vocevt.filters.genetic import Genetic
from vocevt.metrics.scoring import score_split

N_PEER_INDIVIDUALS = 10


def run(bench: Bench) -> None:
    accuracy(bench)
    speed(bench)


def accuracy(bench: Bench) -> None:
    experiment = trained(bench)
    with experiment.folder.in_use():
        tune_filters(experiment)
        smooth(experiment)
        uaauc = {row["filter"]: row["uaauc"] for row in evaluate(experiment) if row["split"] == "test"}
    for name, value in uaauc.items():
        show(f"test UAAUC, {name}", value)
    controls = max(uaauc[name] for name in ("raw", "random", "constant"))
    others = max(value for name, value in uaauc.items() if name != "best")
    show("genetic less the best of raw, random and constant", uaauc["genetic"] - controls, at_least=0)
    show("best less raw", uaauc["best"] - uaauc["raw"], at_least=0.040)
    show("best less the best of the others, without stacked", uaauc["best"] - others, at_least=-0.002)


def speed(bench: Bench) -> None:
    experiment, genetic = trained(bench), Genetic()
    posteriors, dev = experiment.read_posteriors("raw", "dev"), experiment.references["dev"]
    Genetic(population=4, generations=1).fit(posteriors, dev, 0)  # loads the kernels
    fitted, ours = timed(genetic.fit, posteriors, dev, 0)

    def peer_fitness(weights, row):
        parts = np.split(posteriors[:, 1 + row], dev.starts[1:-1])
        smoothed = np.concatenate([correlate1d(part, weights, mode="nearest") for part in parts])
        return roc_auc_score(dev.truth[row][dev.truth[row] >= 0], smoothed[dev.truth[row] >= 0])

    rows, basis = range(len(dev.classes)), genetic.basis()
    individuals = np.random.default_rng(0).random((N_PEER_INDIVIDUALS, len(basis))) @ basis
    _, peer = timed(
        lambda: [peer_fitness(weights / weights.sum(), row) for weights in individuals for row in rows]
    )
    peer_s = peer.cpu_s * genetic.population * genetic.generations / N_PEER_INDIVIDUALS
    errors = [
        abs(peer_fitness(fitted[f"{row}.weights"], row) - fitted[f"{row}.fitness"][-1, 0]) for row in rows
    ]
    show("Gosztolya's search, CPU seconds", ours.cpu_s)
    show(f"scipy and scikit-learn, CPU seconds, scaled from {N_PEER_INDIVIDUALS} individuals a class", peer_s)
    show("times as fast", peer_s / ours.cpu_s, at_least=100)
    show("the winners' reported AUC less scikit-learn's", max(errors), at_most=1e-6)

    for _ in range(2):  # the first round loads the kernels
        decoding, tuning = timed(tune_decoding, posteriors, dev)
        _, scoring = timed(score_split, posteriors, dev, decoding.decode(posteriors, dev.starts), 0)
    show(f"tuning the decoding on {dev.n_frames} frames, CPU seconds", tuning.cpu_s)
    show("every metric and interval of those frames, CPU seconds", scoring.cpu_s)


def trained(bench: Bench):
    experiment = bench.experiment("filters")
    with experiment.folder.in_use():
        train(experiment, force=True)
    return experiment
