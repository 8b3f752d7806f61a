"""Graphs and scripts for the Python package's tests."""

import sys
import textwrap

import numpy as np
from harness import SOURCE, public_data, run

EXAMPLES = SOURCE / "libclient" / "python" / "examples"
BENCHMARKS = SOURCE / "tools" / "bench" / "trainers"

# 1>0, 2>0 and 3>1, with 5 nodes.
TREE = np.array([[1, 2, 3], [0, 0, 1]])


def random_edges(nodes, edges, seed=0):
    return np.random.default_rng(seed).integers(nodes, size=(2, edges))


def edges_of(graph, relation=None):
    """By id, and then by source."""
    offsets, sources, ids, *_ = graph.csc(relation)
    targets = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    ids = np.arange(len(sources)) if ids is None else ids
    return [(int(sources[i]), int(targets[i])) for i in np.lexsort([sources, ids])]


def named_edges(graph, relation=None):
    """Likewise, by the graph's own ids. Both ends are of one type."""
    return [tuple(graph.to_ids(list(edge))) for edge in edges_of(graph, relation)]


def cora():
    """The edges as published, features and labels."""
    papers = np.loadtxt(public_data("cora/cora.content.gz"), dtype=str)
    number = {paper: i for i, paper in enumerate(papers[:, 0])}
    edges = np.vectorize(number.get)(np.loadtxt(public_data("cora/cora.cites"), dtype=str)).T
    labels = np.unique(papers[:, -1], return_inverse=True)[1]
    return edges.copy(), (papers[:, 1:-1] == "1").astype(np.float32), labels


def github():
    """Likewise, but the features are random: none are published with it."""
    table = {"delimiter": ",", "skiprows": 1, "dtype": np.int64}
    edges = np.loadtxt(public_data("musae-github/git_edges.csv"), **table).T
    labels = np.loadtxt(public_data("musae-github/git_target.csv"), usecols=2, **table)
    return edges.copy(), np.random.default_rng(0).random((len(labels), 8), np.float32), labels


def generated():
    random = np.random.default_rng(0)
    return (
        random_edges(500, 2000),
        random.random((500, 4), np.float32),
        random.integers(3, size=500),
    )


def python(script, *arguments, **options):
    """Its output. It must succeed, and say nothing on standard error."""
    result = run(
        sys.executable, "-W", "ignore", "-c", textwrap.dedent(script), *arguments, **options
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    return result.stdout
