import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxga.arrays import KeyIndex, mixed
from jaxga.subsets import from_masks, keys_of, mask_keys, rising, sizes_of, subsets_of, to_masks


@given(st.integers(0, 999), st.sampled_from([30, 200_000]))
def test_the_index_numbers_keys_as_a_dict_would(seed, distinct):
    rng, index, expected = np.random.default_rng(seed), KeyIndex(), {}
    for count in rng.integers(distinct // 4, size=4):
        keys = mixed(rng.integers(distinct, size=count))
        assert index.find(keys).tolist() == [expected.get(key, -1) for key in keys.tolist()]
        known, (ids, new) = len(expected), index.add(keys)
        assert ids.tolist() == [expected.setdefault(key, len(expected)) for key in keys.tolist()]
        assert keys[new].tolist() == list(expected)[known:]


def test_keys_that_share_the_last_slot_wrap_around():
    keys, index = np.arange(1, 50, dtype=np.uint64) * np.uint64(1 << 40) - np.uint64(1), KeyIndex()
    index.add(keys[:40])
    assert index.find(keys).tolist() == [*range(40), *[-1] * 9]


@given(st.integers(0, 999), st.integers(1, 70))
def test_masks_and_subsets_say_the_same(seed, features):
    rng = np.random.default_rng(seed)
    masks = rng.random((20, features)) < rng.random()
    subsets = from_masks(masks)
    np.testing.assert_array_equal(subsets, subsets_of(map(np.flatnonzero, masks)))
    np.testing.assert_array_equal(rising(rng.permuted(subsets, axis=1)), subsets)
    np.testing.assert_array_equal(to_masks(subsets, features), masks)
    np.testing.assert_array_equal(sizes_of(subsets), masks.sum(axis=1))
    np.testing.assert_array_equal(keys_of(subsets), mask_keys(masks))
    assert len(set(keys_of(subsets))) == len(np.unique(masks, axis=0))
