"""Features to posteriors."""

from vocevt.learners.adaboost.learner import AdaBoostMH
from vocevt.learners.base import Learner
from vocevt.learners.blend import Blend
from vocevt.learners.forest.learner import OnlineForest
from vocevt.learners.networks import Dnn, SequenceNetwork
from vocevt.learners.probe import Probe
from vocevt.learners.svm import LinearSvm

LEARNERS: dict[str, type[Learner]] = {
    "online-forest": OnlineForest,
    "linear-svm": LinearSvm,
    "adaboost-mh": AdaBoostMH,
    "dnn": Dnn,
    "sequence": SequenceNetwork,
    "blend": Blend,
    "probe": Probe,
}
