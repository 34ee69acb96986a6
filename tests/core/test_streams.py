"""The compiled random words, against NumPy's own SFC64."""

import numpy as np

from channelsim.core.streams import Purpose, RandomBits, stream, word_state, write_one_word_each


def test_random_bits_are_the_stream_s_however_they_are_cut():
    bits = RandomBits(stream(3, Purpose.FADING), np.uint16)
    drawn = np.concatenate([bits.draw(count) for count in (1, 0, 2, 7, 990)])
    expected = stream(3, Purpose.FADING).bit_generator.random_raw(250)
    np.testing.assert_array_equal(drawn.view(np.uint64), expected)


def test_streams_side_by_side_each_give_their_own_words():
    streams = [stream(3, Purpose.POLICY, index=index) for index in range(5)]
    states, words = np.column_stack([*map(word_state, streams)]), np.zeros((20, 5), np.uint64)
    for row in words:
        write_one_word_each(*states, row)
    np.testing.assert_array_equal(words.T, [one.bit_generator.random_raw(20) for one in streams])
