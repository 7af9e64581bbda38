"""From a survey of the columns to advice for a search."""

from itertools import chain, zip_longest

import numpy as np

from jaxga.ranking.survey import Survey
from jaxga.search.settings import Hints
from jaxga.subsets import subset_of

BLIND_SHARE = 0.3
"""The share of draws that ignore the rankings."""
SEED_SIZES = (1, 2, 4, 8, 16, 3, 6, 12, 24, 32)


def hints_from(survey: Survey, chance: float) -> Hints:
    orders = [survey.by_correlation]
    families = []
    if survey.scouting:
        orders.append(np.argsort(-survey.scouting.score, kind="stable"))
        families.append(survey.scouting.leads)
    families += [[subset_of(order[:size]) for size in SEED_SIZES] for order in orders]
    seeds = dict.fromkeys(seed for seed in chain(*zip_longest(*families)) if seed)
    favour = sum((np.argsort(order) + 8.0) ** -1.5 for order in orders)
    odds = BLIND_SHARE / len(orders[0]) + (1 - BLIND_SHARE) * favour / np.sum(favour)
    return Hints(np.asarray(odds), list(seeds), survey.reserve, chance)
