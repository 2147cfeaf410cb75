"""The rivals in the routes and spectral benchmarks.

Every rival gets all the views in the clear, and the true number of clusters.
"""

import warnings

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import SpectralClustering
from sklearn.neighbors import kneighbors_graph

from benchmarks.cost import timed
from benchmarks.peers import installed


def gamma_of(points):
    return 1 / (2 * np.median(pdist(points[:1000], "sqeuclidean")))


def pooled(views, clusters):
    points = np.hstack(views)
    return SpectralClustering(clusters, gamma=gamma_of(points), random_state=0).fit_predict(points)


def untuned(views, clusters):
    return SpectralClustering(clusters, random_state=0).fit_predict(np.hstack(views))


def multiview(views, clusters):
    from mvlearn.cluster import MultiviewCoRegSpectralClustering

    # Its default lambda of 2 scores worse than this one.
    return MultiviewCoRegSpectralClustering(clusters, v_lambda=0.05, random_state=0).fit_predict(
        views
    )


def mcgc(views, clusters, beta=0.6, rounds=20):
    """Zhan et al. 2019: learn one consensus graph that has exactly so many components."""
    graphs = []
    for view in views:
        near = kneighbors_graph(view, 10).toarray()
        near = (near + near.T) / 2
        graphs.append(near / np.sqrt(np.outer(near.sum(0), near.sum(0))))
    consensus, gamma = sum(graphs) / len(graphs), 1.0
    for _ in range(rounds):
        own = [top(graph + beta * consensus, clusters) for graph in graphs]
        smooth = top(consensus - np.diag(consensus.sum(0)), clusters)
        wanted = beta * sum(u @ u.T for u in own) - gamma / 2 * cdist(smooth, smooth, "sqeuclidean")
        rows = onto_simplex(wanted)
        found, labels = connected_components(rows > 0, directed=False)
        if found == clusters:
            break
        gamma *= 2 if found < clusters else 0.5
        consensus = (rows + rows.T) / 2 if found < clusters else consensus
    return labels


def top(matrix, count):
    return eigh(matrix, subset_by_index=(len(matrix) - count, len(matrix) - 1))[1]


def onto_simplex(rows):
    falling = -np.sort(-rows, axis=1)
    levels = (np.cumsum(falling, axis=1) - 1) / np.arange(1, rows.shape[1] + 1)
    return np.maximum(rows - levels.max(axis=1, keepdims=True), 0)


RIVALS = {
    "scikit-learn, defaults": untuned,
    "scikit-learn, pooled": pooled,
    "mvlearn": multiview,
    "MCGC": mcgc,
}
TUNED = ("scikit-learn, pooled", "mvlearn", "MCGC")


def run_rivals(views, clusters, names=TUNED):
    """Yield each rival's name, labels and cost. An absent one is reported and skipped."""
    for name in names:
        if name != "mvlearn" or installed("mvlearn"):
            with warnings.catch_warnings(action="ignore"):
                RIVALS[name]([view[:60] for view in views], 2)  # so that imports are not timed
                labels, cost = timed(RIVALS[name], views, clusters)
            yield name, labels, cost
