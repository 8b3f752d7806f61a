"""Published graphs, against their published counts and against NumPy."""

import numpy as np
import pytest
from harness import SLASHDOT, WAYS, public_data, three_hops

# Nodes, edges and the largest in-degree, from the publishers' counts and each format's rules.
COUNTS = {
    SLASHDOT: (82_168, 948_464, 2553),
    "bitcoin-otc/soc-sign-bitcoinotc.csv.gz": (6006, 35_592, 535),
    "cora/cora.cites": (2708, 5429, 5),
    "gapbs/4.el": (14, 256, 41),
    "gapbs/4.mtx": (14, 256, 41),
    "gapbs/4.wel": (14, 256, 41),
    "gapbs/4w.mtx": (14, 256, 41),
    "graphbolt-cora/edges.csv": (2708, 10_556, 168),
    "konect-crime": (830 + 552, 1476, 18),
    "konect-infectious/out.sociopatterns-infectious": (411, 2 * 17_298, None),
    "matrixmarket/LFAT5.mtx": (14, 2 * 30 - 14, None),
    "matrixmarket/cover.mtx": (7, 12, 3),
    "matrixmarket/karate.mtx": (34, 156, 17),
    "matrixmarket/lp_afiro.mtx": (27 + 51, 102, None),
    "matrixmarket/netscience.mtx": (1589, 5484, 34),
    "matrixmarket/nist_ex1.mtx": (5, 8, 2),
    "matrixmarket/nist_ex1_freeformat.mtx": (5, 8, 2),
    "matrixmarket/west0067.mtx": (67, 294, 10),
    "metis-ontology/graph.txt": (6551, 11_632, 652),
    "metis/4elt.graph": (15_606, 91_756, 10),
    "metis/test.mgraph": (766, 2628, 4),
    "musae-github/git_edges.csv": (37_700, 289_003, 7470),
    "npy/phage_host_edge_index.npy": (2595, 5708, 55),
    "npz/acm_pap.npz": (4019, 57_853, 122),
    "npz/cora.npz": (2708, 5429, 5),
    "ogbg_molbace": (51_577, 2 * 55_768, None),
    "ogbl_ddi": (4267, 2 * 1_067_911, None),
    "ogbl_ddi/raw/edge.csv.gz": (4267, 1_067_911, 2088),
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts(daemon, name):
    info = daemon.json("load", "g", public_data(name), "--overwrite")
    assert (info["num_nodes"], info["num_edges"]) == COUNTS[name][:2]
    assert COUNTS[name][2] in (None, info["max_in_degree"])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("parquet/foras_citations.parquet", "pip install 'hopd[parquet]'"),
        ("npz/acm_p_feat.npz", "--features"),
        ("graphbolt-cora", "'node-feat.npy', which is not there"),
    ],
)
def test_what_is_refused_gets_its_true_reason(daemon, name, words):
    assert words in daemon.refusal("load", "refused", public_data(name))


def test_datasets_bring_their_attributes(daemon):
    cora = daemon.json("load", "g", public_data("npz/cora.npz"), "--overwrite")["node_attrs"]
    assert (cora["x"]["shape"], cora["y"]["shape"]) == ([2708, 1433], [2708])
    features = ["--features", public_data("npz/acm_p_feat.npz"), "--overwrite"]
    acm = daemon.json("load", "g", public_data("npz/acm_pap.npz"), *features)
    assert acm["node_attrs"]["x"]["shape"] == [4019, 1902]


def test_sampled_edges_are_the_rows_that_their_ids_name(daemon):
    edges = np.loadtxt(public_data(SLASHDOT), dtype=np.int64)
    degrees = np.bincount(edges[:, 1])
    daemon.json("load", "g", public_data(SLASHDOT), "--overwrite")
    for way in WAYS:
        sample = daemon.json(*three_hops(way))
        node = np.array(sample["node"])
        ends = np.stack([node[sample["row"]], node[sample["col"]]], axis=1)
        assert np.array_equal(ends, edges[sample["edge"]])
        taken = np.minimum(degrees[node[:1024]], 15)
        assert (
            sample["num_sampled_edges"][0]
            == (15 * (taken > 0) if way == "--replace" else taken).sum()
        )


@pytest.mark.parametrize("place", ["gpu_bytes", "pinned_bytes"])
def test_a_gpu_gives_the_cpus_bytes(daemon, gpu_daemon, new_daemon, place):
    if place == "pinned_bytes":
        gpu_daemon = new_daemon().start(
            "small_jobs_on_cpu = false\nmemory.gpu_graphs = 0", device="0"
        )
    daemon.json("load", "g", public_data(SLASHDOT), "--overwrite")
    info = gpu_daemon.json("load", "g", public_data(SLASHDOT), "--overwrite")
    assert info["placements"][0][place] == 8 * 82_169 + 12 * 948_464
    for way in WAYS:
        assert gpu_daemon.json(*three_hops(way), "--device", "cuda:0") == daemon.json(
            *three_hops(way)
        )
