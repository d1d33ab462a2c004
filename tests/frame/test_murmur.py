import numpy as np
import pyarrow as pa
import pytest

from linkqa.frame.engine.fingerprints import hash_texts, hash_words
from tests.support.draw_rule import murmur

# From 64-bit libstdc++, whose std::_Hash_bytes(text, length, 0) is MurmurHash64A.
KNOWN = {
    "7": 0x98A73CC3900146F0,
    "Zoë": 0x98D4F78EFC18CF49,
    "12345678": 0x758F67D162B2D202,
    "C0000000001": 0xE67532B949990A9B,
    "123e4567-e89b-12d3-a456-426614174000": 0x639F069DEED62D78,
}


def test_the_code_and_the_manual_agree_with_another_implementation():
    assert hash_texts(pa.array(list(KNOWN))).tolist() == list(KNOWN.values())
    assert [murmur(text.encode()) for text in KNOWN] == list(KNOWN.values())


@pytest.mark.parametrize("sizes", [range(41), range(17, 23), [0], [3], [8], [11], [16], [1, 5000]])
def test_a_text_has_one_hash_whatever_stands_beside_it(sizes):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("aZ09 -"), size)) for size in rng.choice(sizes, 200)]
    expected = [murmur(text.encode()) for text in texts]
    assert hash_texts(pa.array(texts)).tolist() == expected
    assert hash_texts(pa.array(texts)[70:130]).tolist() == expected[70:130]
    assert hash_texts(pa.array(texts)[:0]).tolist() == []


def test_words_are_hashed_as_their_bytes():
    words = np.random.default_rng(0).integers(0, 2**64, (50, 3), np.uint64)
    assert hash_words(*words.T).tolist() == [murmur(row.astype("<u8").tobytes()) for row in words]
