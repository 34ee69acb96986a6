"""Choices made on one half of a sample, and scored on the other half.

The best of many noisy means is too high, so a choice must not be scored where it was made. The
sample's stretches are dealt into eight folds, which are halved in 14 balanced ways. Split 0 comes
before those: it chooses and scores on the whole sample, and is the rule that is played.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints

FOLDS = 8
_HALVES = np.array([[(way & fold).bit_count() % 2 for fold in range(8)] for way in range(1, 8)])
_CHOOSING = np.vstack([np.ones(FOLDS), _HALVES, 1 - _HALVES])
_SCORING = np.vstack([np.ones(FOLDS), 1 - _HALVES, _HALVES])
SPLITS = len(_CHOOSING)


class HeldOut(NamedTuple):
    """A channel's statistics. The first axis is (as believed, as scored), the second the splits."""

    blind_throughput: Floats
    cell_probability: Floats
    """(2, splits, cells), like those below."""
    kept_throughput: Floats
    peer_throughput: Floats
    """Of the peer that is believed best; -1 with none."""


def _product(left: Floats, right: Floats) -> Floats:
    """left @ right without BLAS, whose threads fight the workers and change the rounding."""
    product: Floats = np.einsum("...ij,...jk->...ik", np.ascontiguousarray(left), right)
    return product


def cell_probabilities(mass: Floats) -> Floats:
    """From each (fold, cell)'s probability to those of (2, splits, cells)."""
    halves = np.array([_CHOOSING @ mass, _SCORING @ mass])
    probability: Floats = halves / halves.sum(axis=2, keepdims=True)
    return probability


def confirmed_basis(sums: Floats, mass: Floats, readings: Floats) -> Floats:
    """(cells, degrees): polynomials in the reading, up to the degree that the folds agree on.

    `sums` are the deliveries times their probability, of shape (folds, cells, channels, rates to
    name). A degree helps one half to predict the other if its coefficient² exceeds 3 variances.
    """
    root = np.sqrt(mass.sum(axis=0))[:, None]
    scaled = 2 * (readings - readings[0]) / (np.ptp(readings) or 1) - 1
    polynomials = np.polynomial.chebyshev.chebvander(scaled, len(readings) - 1)
    basis: Floats = np.linalg.qr(root * polynomials)[0] / root
    sums = np.ascontiguousarray(sums).reshape(*mass.shape, -1)
    by_fold = _product(basis.T, sums - mass[:, :, None] * sums.sum(axis=(0, 1)))
    helps = (by_fold.sum(axis=0) ** 2 - 3 * FOLDS * by_fold.var(axis=0, ddof=1)).sum(axis=1)
    return basis[:, : 1 + np.r_[0, np.cumsum(helps[1:])].argmax()]


def choose_and_score(sums: Floats, mass: Floats, basis: Floats) -> tuple[Floats, Ints]:
    """The worths (2, splits, cells, channels), and which rate the whole sample names in each.

    A belief is the least-squares fit of `basis` to the choosing folds.
    """
    flat = np.ascontiguousarray(sums).reshape(*mass.shape, -1)
    weights = _CHOOSING @ mass
    means = _product(_CHOOSING, flat.sum(axis=1))[:, None] / weights.sum(axis=1)[:, None, None]
    moments = np.einsum("sf,fdk->sdk", _CHOOSING, _product(basis.T, flat))
    # About the mean, so that a reading which the half never saw says nothing.
    centred = moments - (weights @ basis)[..., None] * means
    inverses = np.linalg.pinv(basis.T * weights[:, None] @ basis, 1e-9, hermitian=True)
    believed = (means + _product(basis @ inverses, centred)).reshape(SPLITS, *sums.shape[1:])
    named = believed.argmax(axis=3)
    _, cells, channels = np.indices(named.shape, sparse=True)
    scored = np.einsum("sf,fsck->sck", _SCORING, sums[:, cells, channels, named])
    scored /= np.maximum(_SCORING @ mass, 1e-300)[..., None]
    return np.array([np.maximum(believed.max(axis=3), 0), scored]), named[0]


def believed_best(worths: Floats) -> Floats:
    """Of (2, ..., options), the belief and the score of the option that is believed best."""
    return np.take_along_axis(worths, worths[:1].argmax(axis=-1)[..., None], axis=-1)[..., 0]
