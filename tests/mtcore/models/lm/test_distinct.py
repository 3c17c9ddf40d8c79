import numpy as np
import pytest

from mtcore.kernels.packing import Packing
from mtcore.models.lm.estimate.distinct import count_distinct


@pytest.mark.parametrize("rows", [0, 1, 30_000])
@pytest.mark.parametrize(
    ("order", "words"), [(3, 900), (5, 5000), (5, 65_535), (5, 2**21 - 1), (3, 2**30), (9, 2**20)]
)
def test_keys_are_counted_as_numpy_counts_them(order, words, rows):
    random = np.random.default_rng(0)
    ngrams = (random.random((rows // 2 + 1, order)) ** 12 * words).astype(np.int32) - 1
    packing = Packing.of(order, words)
    keys = packing.pack(random.choice(ngrams, rows))
    distinct, counts = np.unique(keys, axis=0, return_counts=True)
    counted = count_distinct(keys, packing)
    assert np.array_equal(counted["key"], distinct)
    assert np.array_equal(counted["count"], counts)
