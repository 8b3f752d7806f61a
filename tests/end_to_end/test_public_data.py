"""Published graphs, against their published counts and against NumPy."""

import numpy as np
import pytest
from harness import SLASHDOT, WAYS, public_data, three_hops


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        (SLASHDOT, (82_168, 948_464, 2553)),
        ("cora/cora.cites", (2708, 5429, 5)),
        ("musae-github/git_edges.csv", (37_700, 289_003, 7470)),
        ("bitcoin-otc/soc-sign-bitcoinotc.csv.gz", (6006, 35_592, 535)),
        ("ogbl_ddi/raw/edge.csv.gz", (4267, 1_067_911, 2088)),
        ("gapbs/4.wel", (14, 256, 41)),
        ("npy/phage_host_edge_index.npy", (2595, 5708, 55)),
    ],
)
def test_counts(daemon, name, counts):
    info = daemon.json("load", "g", public_data(name), "--overwrite")
    assert (info["num_nodes"], info["num_edges"], info["max_in_degree"]) == counts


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
        gpu_daemon = new_daemon().start("memory.gpu_graphs = 0", device="0")
    daemon.json("load", "g", public_data(SLASHDOT), "--overwrite")
    info = gpu_daemon.json("load", "g", public_data(SLASHDOT), "--overwrite")
    assert info["placements"][0][place] == 8 * 82_169 + 12 * 948_464
    for way in WAYS:
        assert gpu_daemon.json(*three_hops(way), "--device", "cuda:0") == daemon.json(
            *three_hops(way)
        )
