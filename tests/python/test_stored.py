"""Graphs that earlier releases stored. Never make these archives again: add one for a new format.

Each holds the state directories of a lone daemon and of two ranks, after `store` on each.
"""

import tarfile

import numpy as np
import pandas as pd
import pytest
from harness import SOURCE

import hopd

ARCHIVES = sorted((SOURCE / "tests" / "stored").glob("format-*.tar.gz"))
X = np.arange(8, dtype=np.float32).reshape(4, 2)
BUYS, BOUGHT = "user:buys:item", "item:rev_buys:user"


def store(client, **options):
    edges = {"from": ["bö", "cy", "dee", "cy"], "to": ["ann", "ann", "bö", "bö"]}
    features = pd.DataFrame({"id": ["bö", "ann", "cy", "dee"], "a": X[:, 0], "b": X[:, 1]})
    frame = pd.DataFrame(edges | {"w": [1.5, 0, 2, 3], "t": [30, 10, 20, 40]})
    roles = {"weight": "w", "time": "t", "features": features, "splits": {"train": ["cy", "ann"]}}
    client.load("people", frame, **roles, **options)
    client.load("shop", {BUYS: np.array([[0, 1, 2], [1, 1, 0]])}, undirected=True, **options)


def listed(array):
    return np.from_dlpack(array).tolist()


def expect_whole(client):
    people = client.graph("people")
    assert (people.num_nodes, people.num_edges) == (4, 4)
    assert list(people.to_ids(people.split("train"))) == ["cy", "ann"]
    batch = people.sample([1], [-1, -1], edge_ids=True, attrs=["x", people.weight_attr])
    assert list(people.to_ids(listed(batch.node))) == ["ann", "cy", "bö", "dee"]
    assert (listed(batch.row), listed(batch.edge)) == ([1, 2, 3, 1], [1, 0, 2, 3])
    assert listed(batch.node_attrs["x"]) == X[[1, 2, 0, 3]].tolist()
    assert listed(batch.edge_attrs[people.weight_attr]) == [0, 1.5, 2, 3]
    assert listed(people.sample([1], [2], strategy="weighted", edge_ids=True).edge) == [0]
    assert listed(people.sample([1], [-1, -1], seed_times=[30], edge_ids=True).edge) == [1, 0, 2]
    drawn = people.sample([0], [20_000], strategy="weighted", replace=True, edge_ids=True, seed=1)
    assert np.mean(np.array(listed(drawn.edge)) == 3) == pytest.approx(0.6, abs=0.02)

    typed = client.graph("shop").sample({"user": [0]}, [-1, -1], edge_ids=True)
    assert {name: listed(ids) for name, ids in typed.node.items()} == {"user": [0, 1], "item": [1]}
    assert [listed(typed.edge[name]) for name in (BUYS, BOUGHT)] == [[0, 1], [0]]


def unpack(archive, name, daemon):
    with tarfile.open(archive) as files:
        for member in files:
            if member.isfile() and member.name.startswith(name + "/"):
                path = daemon.graphs_dir.parent / member.name.removeprefix(name + "/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files.extractfile(member).read())


def test_there_is_an_archive_of_the_format_that_is_written_now(new_daemon):
    daemon = new_daemon().start()
    client = hopd.connect(daemon.runtime_dir)
    store(client)
    expect_whole(client)
    version = int.from_bytes((daemon.graphs_dir / "shop.hopd").read_bytes()[8:12], "little")
    assert f"format-{version}.tar.gz" in [archive.name for archive in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_lone_daemons_graphs_open_whole(new_daemon, archive):
    daemon = new_daemon()
    unpack(archive, "alone", daemon)
    expect_whole(hopd.connect(daemon.start().runtime_dir))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_clusters_graphs_open_whole(new_cluster, archive):
    cluster = new_cluster(2)
    for rank, daemon in enumerate(cluster):
        unpack(archive, f"rank-{rank}", daemon)
    for daemon in cluster.start():
        assert daemon.json("info", "people")["partition"]["method"] == "range"
        expect_whole(hopd.connect(daemon.runtime_dir))
