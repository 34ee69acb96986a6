"""Cross-validates the oracle: choices are made on half of a sample and scored on the other half.

The best of many noisy means is too high, so a choice must not be scored where it was made. The
sample's segments are dealt into eight folds, which splits 1 to 14 halve in balanced ways. Split 0
chooses and scores on the whole sample, and is the rule that is played.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints

FOLDS = 8
_HALVES = np.array([[(way & fold).bit_count() % 2 for fold in range(8)] for way in range(1, 8)])
# Shape (splits, folds): 1 where the fold chooses, and 1 where it scores.
_CHOOSING = np.vstack([np.ones(FOLDS), _HALVES, 1 - _HALVES])
_SCORING = np.vstack([np.ones(FOLDS), 1 - _HALVES, _HALVES])
SPLITS = len(_CHOOSING)


class CellSums(NamedTuple):
    """Sums over the outcomes in each fold and each cell of the probed channel's readings."""

    mass: Floats  # (folds, cells): the probability.
    reading: Floats  # (folds, cells): the reading times its probability.
    throughput: Floats  # (folds, cells, channels, rates to name): likewise.

    def mean_reading(self) -> Floats:
        """The mean reading in each cell, in Mbit/s."""
        return np.asarray(self.reading.sum(axis=0) / self.mass.sum(axis=0))


class HeldOut(NamedTuple):
    """A channel's statistics in each split, as believed (index 0) and as scored (index 1).

    `blind_throughput` has the shape (2, splits), and the others (2, splits, cells).
    """

    blind_throughput: Floats
    cell_probability: Floats
    kept_throughput: Floats
    peer_throughput: Floats  # Of the other peer that is believed best; -1 if there is none.
    peer: Ints  # (splits, cells): its place among the peers.


def cross_validate(sums: CellSums, probed: int, exact: bool) -> tuple[HeldOut, Floats, Ints]:
    """Choose and score, in every split, what to do after a reading of the channel `probed`.

    Also returns the whole sample's expected throughputs and the indices of its rates to name, both
    of shape (cells, channels). With `exact` readings, keeping the channel delivers the reading.
    """
    mass, reading, throughput = sums
    _, cells, channels, _ = throughput.shape
    expected = np.empty((2, SPLITS, cells, channels))
    named = np.empty((cells, channels), np.int64)
    is_probed = np.arange(channels) == probed
    # A reading says far more of the probed channel than of the others, so each gets a basis.
    for part in is_probed, ~is_probed:
        if part.any():
            basis = _confirmed_basis(throughput[:, :, part], mass, sums.mean_reading())
            expected[..., part], named[:, part] = _fit_splits(throughput[:, :, part], mass, basis)
    blind_sums = throughput[:, :, is_probed].sum(axis=1, keepdims=True)
    blind = _fit_splits(blind_sums, mass.sum(axis=1)[:, None], np.ones((1, 1)))[0][..., 0, 0]
    kept = expected[..., probed].copy()
    if exact:
        kept = _fit_splits(reading[..., None, None], mass, np.ones((cells, 1)))[0][..., 0]
        kept[0] = sums.mean_reading()
    halves = np.array([_CHOOSING @ mass, _SCORING @ mass])
    probability = halves / halves.sum(axis=2, keepdims=True)
    others = np.where(is_probed, -1, expected)
    peer = believed_best(others), others[0].argmax(axis=-1).astype(np.int16)
    return HeldOut(blind, probability, kept, *peer), expected[0, 0].copy(), named


def believed_best(options: Floats) -> Floats:
    """The belief and score of the option that is believed best: (2, ..., options) to (2, ...)."""
    return np.take_along_axis(options, options[:1].argmax(axis=-1)[..., None], axis=-1)[..., 0]


def _confirmed_basis(throughput: Floats, mass: Floats, readings: Floats) -> Floats:
    """Orthonormal polynomials in the reading, up to the degree that the folds agree on.

    A degree helps one half to predict the other if its coefficient² exceeds 3 variances. The
    arguments are as in `CellSums`, and the result has the shape (cells, degrees).
    """
    root = np.sqrt(mass.sum(axis=0))[:, None]
    scaled = 2 * (readings - readings[0]) / (np.ptp(readings) or 1) - 1
    polynomials = np.polynomial.chebyshev.chebvander(scaled, len(readings) - 1)
    basis: Floats = np.linalg.qr(root * polynomials)[0] / root
    flat = np.ascontiguousarray(throughput).reshape(*mass.shape, -1)
    by_fold = _product(basis.T, flat - mass[:, :, None] * flat.sum(axis=(0, 1)))
    helps = (by_fold.sum(axis=0) ** 2 - 3 * FOLDS * by_fold.var(axis=0, ddof=1)).sum(axis=1)
    return basis[:, : 1 + np.r_[0, np.cumsum(helps[1:])].argmax()]


def _fit_splits(throughput: Floats, mass: Floats, basis: Floats) -> tuple[Floats, Ints]:
    """Fit `basis` to each split's choosing folds by least squares, and score it on the others.

    Returns the believed and scored throughput at the rate that is believed best, of shape
    (2, splits, cells, channels), and the index of split 0's rate, of shape (cells, channels).
    """
    flat = np.ascontiguousarray(throughput).reshape(*mass.shape, -1)
    weights = _CHOOSING @ mass
    means = _product(_CHOOSING, flat.sum(axis=1))[:, None] / weights.sum(axis=1)[:, None, None]
    moments = np.einsum("sf,fdk->sdk", _CHOOSING, _product(basis.T, flat))
    # About the mean, so that a reading which the half never saw says nothing.
    centred = moments - (weights @ basis)[..., None] * means
    inverses = np.linalg.pinv(basis.T * weights[:, None] @ basis, 1e-9, hermitian=True)
    believed = (means + _product(basis @ inverses, centred)).reshape(SPLITS, *throughput.shape[1:])
    named = believed.argmax(axis=3)
    _, cells, channels = np.indices(named.shape, sparse=True)
    scored = np.einsum("sf,fsck->sck", _SCORING, throughput[:, cells, channels, named])
    scored /= np.maximum(_SCORING @ mass, 1e-300)[..., None]
    return np.array([np.maximum(believed.max(axis=3), 0), scored]), named[0]


def _product(left: Floats, right: Floats) -> Floats:
    """left @ right without BLAS, whose threads fight the workers and change the rounding."""
    return np.asarray(np.einsum("...ij,...jk->...ik", np.ascontiguousarray(left), right))
