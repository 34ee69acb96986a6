"""Channels that step between a few SNRs by a Markov chain; two states make Gilbert-Elliott."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import ChannelGroup, Realisation, Source, Timing
from channelsim.channels.distributions import DiscreteDistribution, Distribution
from channelsim.core.arrays import Bools, Floats, Ints, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel, nonnegative
from channelsim.core.section import Decibels
from channelsim.core.streams import Purpose, word_state, write_words

MAX_STATES = 256
ROW_SUM_TOLERANCE = 1e-6
LEAST_PROBABILITY = 1e-15  # A uniform draw in double precision cannot play a rarer step.

Row = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(max_length=MAX_STATES)]


class Markov(ChannelGroup):
    """Each channel follows the chain independently, from its stationary distribution.

    P(state j in the next slot | state i) = transitions[i][j], and state i has the SNR `snr_db[i]`.
    The stationary distribution π = π P must be unique. The time in state i is geometric, with a
    mean of 1 / (1 - p_ii) slots.
    """

    model: Literal["markov"] = Field("markov", description="A Markov chain of SNRs")
    snr_db: list[Decibels] = Field(
        min_length=1, max_length=MAX_STATES, description="The SNR of each state, in dB"
    )
    transitions: list[Row] = Field(
        max_length=MAX_STATES, description="A row for each state: the next state's probabilities"
    )

    @model_validator(mode="after")
    def _check_chain(self) -> Self:
        self._check_offset(self.snr_db)
        states = len(self.snr_db)
        if [len(row) for row in self.transitions] != [states] * states:
            raise BadKeyError("transitions", f"needs {states} rows of {states}, to match snr_db")
        for number, row in enumerate(self.transitions, start=1):
            if abs((total := sum(row)) - 1) > ROW_SUM_TOLERANCE:
                raise BadKeyError("transitions", f"row {number} adds up to {total:.8g}; make it 1")
            if any(0 < probability < LEAST_PROBABILITY for probability in row):
                raise BadKeyError(
                    "transitions", f"row {number} has a value under {LEAST_PROBABILITY:g}; use 0"
                )
        if not _reached_from_all(self.matrix).any():
            raise BadKeyError(
                "transitions", "has groups of states that never reach each other; connect them"
            )
        return self

    @property
    def has_memory(self) -> bool:
        return any(row != self.transitions[0] for row in self.transitions)

    def mean_snr(self, timing: Timing) -> Floats:
        return np.full(self.size, _stationary_distribution(self.matrix) @ self.snrs)

    def open(self, timing: Timing, realisation: Realisation) -> Source:
        return _MarkovSource(realisation.streams(Purpose.FADING, self.size), self.matrix, self.snrs)

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        stationary = _stationary_distribution(self.matrix)
        values, value_of_state = np.unique(self.snrs[stationary > 0], return_inverse=True)
        probabilities = np.bincount(value_of_state, stationary[stationary > 0]).astype(float)
        return iter([DiscreteDistribution(values, probabilities)] * self.size)

    @property
    def snrs(self) -> Floats:
        return from_db(np.add(self.snr_db, self.offset_db))

    @property
    def matrix(self) -> Floats:
        matrix = np.array(self.transitions, dtype=np.float64)
        return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))


def _reached_from_all(matrix: Floats) -> Bools:
    """A mask of the states that every state leads to. If there are any, π is unique."""
    reaches = (matrix > 0) | np.eye(len(matrix), dtype=bool)
    for via in range(len(matrix)):
        reaches |= np.outer(reaches[:, via], reaches[via])
    return np.asarray(reaches.all(axis=0))


def _stationary_distribution(matrix: Floats) -> Floats:
    """Solve π = π P by Grassmann, Taksar and Heyman's elimination, exact for very rare steps."""
    recurrent = _reached_from_all(matrix)
    chain = matrix[np.ix_(recurrent, recurrent)]
    for last in range(len(chain) - 1, 0, -1):
        chain[:last, last] /= chain[last, :last].sum()
        chain[:last, :last] += np.outer(chain[:last, last], chain[last, :last])
    weights = np.ones(1)
    for state in range(1, len(chain)):
        weights = np.append(weights, weights @ chain[:state, state])
        weights /= weights.sum()
    distribution = np.zeros(len(matrix))
    distribution[recurrent] = weights
    return distribution


class _MarkovSource:
    """Walks each channel's chain, with one uniform draw a slot."""

    def __init__(self, streams: list[np.random.Generator], matrix: Floats, snrs: Floats) -> None:
        self._word_states, self._snrs = [word_state(stream) for stream in streams], snrs
        # Every chain starts in an extra state, whose row is the stationary distribution.
        cumulative = np.vstack([matrix, _stationary_distribution(matrix)]).cumsum(axis=1)
        self._cumulative = cumulative / cumulative[:, -1:]
        self._states = np.full(len(streams), len(matrix))

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        words = snr.view(np.uint64)
        for state, row in zip(self._word_states, words, strict=True):
            write_words(state, row)
        _walk(self._cumulative, self._snrs, self._states, words, snr)


@kernel
def _walk(cumulative: Floats, snrs: Floats, states: Ints, words: Ints, out: Floats) -> None:
    """Write the SNR of the state that each random word leads to."""
    for channel in range(len(states)):
        state = states[channel]
        for slot in range(words.shape[1]):
            draw = np.int64(words[channel, slot] >> 11) * 2.0**-53
            row, state = cumulative[nonnegative(state)], 0
            while draw >= row[nonnegative(state)]:
                state += 1
            out[channel, slot] = snrs[nonnegative(state)]
        states[channel] = state
