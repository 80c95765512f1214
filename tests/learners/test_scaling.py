import numpy as np

from tests.builders import make_frameset
from vocevt.learners.scaling import fit_scaling


def test_unscored_frames_do_not_shape_the_scaling(tmp_path):
    """In a split by time they are the other splits' audio."""
    values = np.array([[1.0], [500.0], [5.0], [-70.0]])
    frames = make_frameset(tmp_path, [values, values], [np.array([0, -1, 1, -1]), np.full(4, -1)])
    assert {name: array.item() for name, array in fit_scaling(frames).items()} == {"mean": 3, "scale": 0.5}
