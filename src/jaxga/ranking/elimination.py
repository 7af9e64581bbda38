"""Elimination: train networks with a group lasso, drop the least used genes, and train again.

The result is a path: an order of the genes, last to go first. Each drop is judged among the genes
that are left, so of several copies one stays near the head, and the others go early.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxga.engine.engine import Engine
from jaxga.engine.family import Test
from jaxga.engine.jobs import Jobs
from jaxga.engine.runner import CompiledModel
from jaxga.models.network.family import Networks
from jaxga.models.network.module import layers_of
from jaxga.models.network.settings import NetworkSettings
from jaxga.models.network.xla import XlaNetwork
from jaxga.progress import OnWork
from jaxga.ranking.magnitude import by_group
from jaxga.ranking.survey import Survey
from jaxga.resampling.encoding import GAP
from jaxga.resampling.folds import Fold
from jaxga.resampling.seeds import model_seeds
from jaxga.scoring.evaluator import Evaluator
from jaxga.subsets import Subsets

ELIMINATOR = NetworkSettings(hidden=(16,), steps=60, sparsity=1.2, first_gain=0.3, padding="coarse")
NETWORKS = 6
"""For the path of all the rows. Each trains on another fold."""
MOST_GENES = 512
"""Of a wider table, only the genes that rank best on their own enter the first round."""
DOUBT = 0.8
"""What a gene's use loses, if it surely passed that screening by luck."""
_FINE, _SHARE = 64, 5
"""From this many genes down, a round drops a fifth. Above it, up to seven eighths."""

Paths = Int[np.ndarray, "paths genes"]


@dataclass(frozen=True)
class InputWeights:
    """A readout: the squared length of each input's weights."""

    def __call__(self, learner: XlaNetwork, parameters: Array, test: Test) -> Array:
        return jnp.square(layers_of(parameters, learner.sizes)[0][0]).sum(axis=0)


@dataclass(frozen=True)
class Eliminator:
    evaluator: Evaluator
    engine: Engine
    networks: Networks
    """The user's own. If they are linear, or balance the classes, so does the elimination."""
    seed: int

    def paths(
        self,
        problems: Sequence[Sequence[Fold]],
        orders: Sequence[Int[np.ndarray, " genes"]],
        kept: Sequence[int],
        prices: Float[np.ndarray, " genes"],
        on_work: OnWork,
        *,
        nested: bool = True,
    ) -> list[Paths]:
        """For each problem, the path of all its folds together, and if `nested`, each one's own.

        A problem's folds share a view. Its `order` screens a wide table for the first path.
        """
        users = self.networks.settings
        hidden = ELIMINATOR.hidden if users.hidden else ()
        settings = replace(ELIMINATOR, hidden=hidden, balanced=users.balanced)
        model = CompiledModel(self.engine, self.networks.like(settings), InputWeights())
        evaluation = self.evaluator.on(model, [f for own in problems for f in own], 2 * NETWORKS)
        evaluation.counted = False
        first_fold = np.cumsum([0, *map(len, problems)])
        # A job for each network: its path, its fold, and its place among its problem's.
        path, fold, place = np.concatenate(
            [
                _networks(len(own))[:, : None if nested else NETWORKS]
                + np.array([[start + index], [start], [0]])
                for index, (own, start) in enumerate(zip(problems, first_fold, strict=False))
            ],
            axis=1,
        )
        seeds = model_seeds(self.seed, "elimination", place.max() + 1)[place]
        paths, trust = map(np.concatenate, zip(*map(_screened, problems, orders), strict=True))
        is_kept = np.isin(np.arange(paths.shape[1]), kept)
        paths = np.take_along_axis(paths, np.argsort(~is_kept[paths], kind="stable"), axis=1)
        ends, rounds = np.flatnonzero(place == 0)[1:], _rounds(paths.shape[1], len(kept))
        starts = (first_fold + np.arange(len(first_fold)))[1:-1]
        for number, left in enumerate(rounds):
            alive = np.sort(paths[:, :left], axis=1).astype(np.int32)
            subsets, use = alive[path], np.zeros(alive.shape)
            results = evaluation.results(Jobs.of(subsets, fold, seeds + np.uint32(number)))
            for own, jobs in zip(problems, np.split(np.arange(len(path)), ends), strict=True):
                encoder = own[0].view.encoder
                squares = by_group(results[jobs], subsets[jobs], encoder, encoder.variances)
                np.add.at(use, path[jobs], np.sqrt(np.nan_to_num(squares)))
            # What a gene adds to the score goes with the square of its weights.
            merit = use**2 * np.take_along_axis(trust, alive, axis=1) / prices[alive]
            if left < 2 * _SHARE:  # One gene goes, so its copies are left to take its place.
                by_problem = zip(problems, np.split(alive, starts), strict=True)
                merit *= np.concatenate([_uniqueness(own[0], genes) for own, genes in by_problem])
            merit[is_kept[alive]] = np.inf
            paths[:, :left] = np.take_along_axis(alive, np.argsort(-merit, kind="stable"), axis=1)
            on_work((number + 1) / len(rounds))
        return np.split(paths, starts)


def _networks(folds: int) -> Int[np.ndarray, "3 jobs"]:
    own = np.arange(folds)
    path = np.concatenate([np.zeros(NETWORKS, int), own + 1])
    return np.array([path, [*np.arange(NETWORKS) % folds, *own], np.arange(len(path))])


def _uniqueness(fold: Fold, alive: Subsets) -> Float[np.ndarray, "paths genes"]:
    """The share of each gene's variance that the others of its row do not explain.

    Copies share out their weight, so that each looks as useful as a weaker gene that has no copy.
    """
    encoder, genes, rows = fold.view.encoder, np.unique(alive), fold.train.at
    # A gene is taken by its last input, which is its number or one of its levels. Its gaps come
    # too, since they explain a column that only says whether it was measured.
    first, last = encoder.starts[genes], encoder.starts[genes + 1] - 1
    gaps = np.where(encoder.level[first] == GAP, first, -1)
    x = fold.view.x[np.concatenate([last, gaps])][:, rows[:: len(rows) // 1000 + 1]]
    x = x - x.mean(axis=1, keepdims=True)
    x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-9)
    at = genes.searchsorted(alive)
    at = np.hstack([at, at + len(genes)])
    among = (x @ x.T)[at[:, :, None], at[:, None, :]] + 0.01 * np.eye(at.shape[1])
    return 1 / np.linalg.inv(among).diagonal(axis1=1, axis2=2)[:, : alive.shape[1]]


def _rounds(genes: int, kept: int) -> list[int]:
    """How many genes each round starts with."""
    rounds, left = [], min(genes, MOST_GENES + kept)
    while left > kept + 1:
        rounds.append(left)
        left = max(left // 8, _FINE) if left > _FINE else left - max(left // _SHARE, 1)
    return rounds


def _screened(folds: Sequence[Fold], order: np.ndarray) -> tuple[Paths, np.ndarray]:
    """`order`, and then each fold's own, from its training rows; and what a gene's use counts for.

    Noise that passed the screening follows the target on these very rows, so networks use it as
    readily as a true gene. It counts for less, the likelier it is to have passed by luck.
    """
    if len(order) <= MOST_GENES:
        return np.tile(order, (len(folds) + 1, 1)), np.ones((len(folds) + 1, len(order)))
    survey = Survey.of(folds, folds[0].capacity)
    trust = 1 - DOUBT * survey.luck(MOST_GENES)
    return np.vstack([order, survey.order]), np.vstack([trust.mean(axis=0), trust])
