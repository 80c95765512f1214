import numpy as np
import pytest

from vocevt.store.mapped import MappedArray


@pytest.mark.parametrize("cuts", [[], [0, 1, 1], [3000, 7436, 7437, 19_000]])
def test_parts_of_any_size_are_stored_end_to_end(tmp_path, cuts):
    rows = np.random.default_rng(0).standard_normal((20_000, 141)).astype(np.float16)
    mapped = MappedArray(str(tmp_path / "rows"), rows.shape, rows.dtype)
    mapped.write(np.split(rows, cuts))
    assert np.array_equal(mapped.open(), rows)
