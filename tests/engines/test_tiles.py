import numpy as np
import pytest

from reportgen.engines.tiles import in_tiles


@pytest.mark.parametrize("rows", [1, 8, 9, 100])
def test_every_row_comes_once(rows):
    assert sorted(in_tiles(np.random.default_rng(0).integers(3, size=(rows, 4)), 8)) == list(range(rows))


def test_clusters_of_a_tiles_size_each_get_a_tile():
    rng = np.random.default_rng(0)
    cluster = rng.permutation(np.arange(4).repeat(8))
    table = np.column_stack([100 * (cluster // 2), 30 * (cluster % 2)]) + rng.normal(size=(32, 2))
    assert not np.ptp(cluster[in_tiles(table, 8)].reshape(4, 8), axis=1).any()
