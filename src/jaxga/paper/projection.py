"""Figure 3: the rows in two dimensions, by PCA and by t-SNE."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from jaxga.paper.results import Projection
from jaxga.resampling.folds import make_view
from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import thin
from jaxga.tables.dataset import Dataset

MOST_POINTS = 800
_COMPONENTS = 50
"""t-SNE starts from this many principal components, as its authors advise for wide tables."""


def project(dataset: Dataset, seed: int) -> Projection:
    """Both see the standardised inputs, as the models do."""
    rows = thin(dataset, dataset.usable_rows, MOST_POINTS, stream(seed, "projection"))[0]
    # The view's last input is all zeros, which gives a table of one column a second dimension.
    x = make_view(dataset, rows, dtype=np.float64).x.T
    pca = PCA(min(_COMPONENTS, *x.shape), random_state=seed)
    components = pca.fit_transform(x)
    tsne = TSNE(perplexity=min(30, (len(rows) - 1) / 3), random_state=seed)
    with threadpool_limits(1):  # On so few points, OpenMP's threads mostly wait for each other.
        embedded = tsne.fit_transform(components)
    return Projection(
        classes=[str(label) for label in dataset.classes or ()],
        labels=dataset.target[rows].tolist(),
        pca=components[:, :2].round(4).tolist(),
        tsne=embedded.astype(float).round(4).tolist(),
        explained=float(pca.explained_variance_ratio_[:2].sum()),
    )
