"""Graph.update, as a Python user calls it."""

import asyncio
import datetime
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hopd

TREE = np.array([[1, 2, 3], [0, 0, 1]])
X = np.arange(10, dtype=np.float32).reshape(5, 2)


def edges_of(graph, relation=None):
    """The (source, target) pairs by edge id, in the graph's own ids."""
    csc = graph.csc(relation)
    targets = np.repeat(np.arange(len(csc.offsets) - 1), np.diff(csc.offsets))
    order = np.argsort(
        np.arange(len(targets)) if csc.edge_ids is None else csc.edge_ids, kind="stable"
    )
    types = graph.relations[relation][:2] if relation else (None, None)
    ends = [
        graph.to_ids(each[order], kind)
        for each, kind in zip((csc.sources, targets), types, strict=True)
    ]
    return list(zip(*ends, strict=True))


@pytest.fixture
def stored(client):
    return lambda data, **options: client.load("g", data, overwrite=True, **options)


@pytest.fixture
def tree(stored):
    return stored(TREE, num_nodes=5, features=X, labels=np.arange(5))


@pytest.fixture
def shop(stored, saved):
    buys = saved(
        "user,item,when\nann,pen,2024-01-01\nbob,pen,2024-01-02\nbob,ink,2024-01-05\n", "buys"
    )
    return stored({"user:buys:item": buys}, time="when", undirected=True)


@pytest.mark.parametrize(
    "edges",
    [
        np.array([[4, 0, 3], [0, 2, 4]]),
        np.array([[4, 0], [0, 2], [3, 4]], np.int32),
        ([4, 0, 3], [0, 2, 4]),
        [(4, 0), (0, 2), (3, 4)],
        [[4, 0, 3], [0, 2, 4]],
        "src;dst\r\n4;0\r\n\r\n0;2\r\n3;4\r\n",
    ],
)
def test_edges_are_given_as_for_a_load(tree, saved, edges):
    newer = tree.update(add_edges=saved(edges) if isinstance(edges, str) else edges)
    assert edges_of(newer) == [(1, 0), (2, 0), (3, 1), (4, 0), (0, 2), (3, 4)]
    assert (tree.num_edges, newer.num_edges) == (3, 6)


def test_two_tuples_are_two_edges_and_two_ids_are_one(tree):
    assert edges_of(tree.update(add_edges=[(4, 3), (2, 1)]))[3:] == [(4, 3), (2, 1)]
    assert edges_of(tree.update(add_edges=(0, 2)))[5:] == [(0, 2)]


def test_edge_ids_are_never_used_again(tree):
    newer = tree.update(remove_edges=[(3, 1), (4, 4)], add_edges=[(3, 1)])
    assert np.array(newer.sample([1], [-1], edge_ids=True).edge).tolist() == [3]


def test_new_nodes_take_their_rows_by_position_or_by_id_and_lack_labels(tree):
    newer = tree.update(add_nodes=2, node_attrs={"x": [[1, 2], [3, 4]]}, add_edges=[(5, 6)])
    newer = newer.update(
        add_nodes=[9], features=([9, 0], np.ones((2, 2), np.float32)), labels=([5], [7])
    )
    assert newer.node_attr("x")[[0, 5, 6, 9]].tolist() == [[1, 1], [1, 2], [3, 4], [1, 1]]
    assert newer.node_attr("y")[[4, 5, 6, 9]].tolist() == [4, 7, -1, -1]
    assert newer.nodes().tolist() == [0, 1, 2, 3, 4, 5, 6, 9]
    assert tree.node_attr("x").tolist() == X.tolist()


def test_whole_attributes_and_splits_are_added_replaced_and_dropped(tree):
    embedding = np.linspace(0, 1, 20, dtype=np.float32).reshape(5, 4)
    mask = np.array([True, False, True, True, False])
    newer = tree.update(
        node_attrs={"embedding": embedding, "y": None, "val_mask": mask},
        edge_attrs={"rank": np.arange(3)},
        splits={"train": [4, 1]},
    )
    assert sorted(newer.node_attrs) == ["embedding", "val_mask", "x"]
    assert np.array_equal(
        newer.sample([2], [], attrs=["embedding"]).node_attrs["embedding"], embedding[[2]]
    )
    assert [newer.split(name).tolist() for name in newer.splits] == [[4, 1], [0, 2, 3]]
    newest = tree.update(
        splits={"val": None}, erase_nodes=[1], features=X[:, :1], edge_attrs={"rank": None}
    )
    assert (newest.splits, newest.split("train").tolist(), list(newest.edge_attrs)) == (
        ("train",),
        [4],
        [],
    )
    assert newest.node_attrs["x"].shape == (5, 1)


def test_narrow_rows_stay_narrow(stored):
    graph = stored(TREE, num_nodes=5, features=X, store={"x": "bfloat16"})
    for change in (
        {"features": ([1], np.float32([[257, 3]]))},
        {"features": np.tile(np.float32([257, 3]), (5, 1))},
    ):
        newer = graph.update(**change)
        assert np.array(newer.sample([1], [], attrs=["x"]).node_attrs["x"]).tolist() == [[256, 3]]
        assert newer.info()["node_attrs"]["x"]["largest_error"] == 1


def test_a_typed_graph_takes_its_own_ids_and_dates_and_stays_undirected(shop):
    newer = shop.update(
        add_edges={"buys": [("cy", "pen"), ("ann", "pad")]}, time=["2024-01-03", "2023-12-01"]
    )
    assert edges_of(newer, "item:rev_buys:user")[3:] == [("pen", "cy"), ("pad", "ann")]
    assert newer.to_index(["ann", "cy"], "user").tolist() == [0, 2]
    assert shop.to_index("cy", "user", strict=False) == -1
    with pytest.raises(hopd.ArgumentError, match="give only one of a relation and its reverse"):
        shop.update(remove_edges={"buys": [("ann", "pen")], "rev_buys": [("pen", "ann")]})
    with pytest.raises(hopd.ArgumentError, match="looks like seconds since 1970"):
        shop.update(add_edges={"buys": [("ann", "ink")]}, time=1_704_300_000)


def test_an_erased_id_is_forgotten_and_may_return_as_a_new_node(shop):
    erased = shop.update(erase_nodes={"user": ["bob"]})
    assert edges_of(erased, "user:buys:item") == [("ann", "pen")]
    assert (erased.to_index("bob", "user", strict=False), erased.to_ids([0, 1], "user")) == (
        -1,
        ["ann", ""],
    )
    assert shop.update(add_nodes={"user": ["ann", "bob"]}).to_index("bob", "user") == 2
    assert shop.to_index("bob", "user") == 1


def test_a_frame_brings_its_own_columns(stored):
    pd = pytest.importorskip("pandas")
    first = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"], "w": [1.0, 2.0], "stars": [5, 4]})
    graph = stored(
        first,
        src="a",
        dst="b",
        weight="w",
        edge_attrs=["stars"],
        features=pd.DataFrame({"id": ["x", "y", "z"], "f": [1.0, 2.0, 3.0]}),
    )
    more = pd.DataFrame({"stars": [1], "w": [9], "b": ["x"], "a": ["new"]})
    newer = graph.update(
        add_edges=more,
        src="a",
        dst="b",
        features=pd.DataFrame({"id": ["new", "y"], "f": [7.5, 8.5]}),
    )
    assert edges_of(newer)[-1] == ("new", "x")
    assert (newer.edge_attr("w").tolist(), newer.edge_attr("stars").tolist()) == (
        [1, 2, 9],
        [5, 4, 1],
    )
    assert newer.node_attr("x").ravel().tolist() == [1, 8.5, 3, 7.5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"add_edges": [(0, 5)], "weight": 1},
            "names node 5, but graph 'g' has 5 of them.*add_nodes=",
        ),
        ({"add_edges": [(-1, 0)], "weight": 1}, r"sources\[0\] is -1"),
        ({"add_edges": [("ann", 0)], "weight": 1}, "has no node 'ann'. Its ids are numbers"),
        ({"add_edges": [(None, 0)], "weight": 1}, "holds None, which is no id"),
        ({"add_edges": [(0, 1)]}, "the new ones have none. Give them with weight="),
        ({"add_edges": [(0, 1)], "weight": [-2]}, "has the weight -2"),
        ({"add_edges": [(0, 1)], "weight": [np.nan]}, "has the weight nan"),
        ({"add_edges": [(0, 1)], "weight": [1, 2]}, "has 2 rows, and the update adds 1 edges"),
        ({"add_edges": [(0, 1)], "weight": 1, "time": 5}, "has no times"),
        ({"add_edges": ([0, 1], [1]), "weight": 1}, "2 sources but 1 targets"),
        ({"add_edges": np.zeros((3, 3), int)}, r"has the shape \[3, 3\]"),
        ({"remove_edges": [(9, 0)]}, "an edge to remove names node 9"),
        ({"erase_nodes": [7]}, "names node 7"),
        ({"add_nodes": 1}, "the new node 5 has no row of the node attribute 'x'"),
        ({"add_nodes": -1}, "add_nodes is -1"),
        ({"add_nodes": 2**40}, "has room for"),
        (
            {"features": ([0], np.ones((1, 3), np.float32))},
            r"has the shape \[5, 2\], but its rows are given as \[1, 3\]",
        ),
        (
            {"features": ([0], np.ones((1, 2), np.int64))},
            "is float32, but its rows are given as int64",
        ),
        ({"features": ([0], np.full((1, 2), 0.1))}, "cannot hold 0.1"),
        ({"features": ([0, 1], X[:1])}, "has 1 rows for 2 ids"),
        ({"features": X[:4]}, "has 4 rows, but there would be 5 nodes"),
        ({"labels": ([0], [1.5])}, "cannot hold 1.5"),
        ({"node_attrs": {"z": ([0], [1])}}, "has no attribute 'z' to set rows of"),
        ({"node_attrs": {"z": None}}, "has no node attribute 'z'"),
        ({"node_attrs": {"hopd.offsets": X}}, "hopd"),
        ({"edge_attrs": {"w": None}}, "decides which edges are drawn"),
        ({"edge_attrs": {"w": ([3], [1.0])}}, "names edge 3"),
        ({"splits": {"train": [8]}}, "the split 'train' names node 8"),
    ],
)
def test_bad_input_is_refused_whole(stored, change, message):
    graph = stored(
        TREE, num_nodes=5, features=X, labels=np.arange(5), edge_attrs={"w": np.ones(3)}, weight="w"
    )
    with pytest.raises((hopd.ArgumentError, TypeError), match=message):
        graph.update(**{"remove_edges": [(1, 0)], "erase_nodes": [3], **change})
    assert graph.newest().version == graph.version
    newer = graph.update(add_edges=[(4, 0)], weight=2)
    assert edges_of(newer) == [(1, 0), (2, 0), (3, 1), (4, 0)]
    assert newer.node_attr("x").tolist() == X.tolist()


def test_a_temporary_graph_is_refused(client, tree):
    with pytest.raises(hopd.ArgumentError, match="is temporary"):
        client.load("g", TREE, temporary=True).update(add_edges=[(0, 1)])
    assert tree.newest().version == tree.version


def test_loading_the_first_content_again_never_drops_updates_unasked(client, tree):
    tree.update(add_edges=[(0, 1)])
    with pytest.raises(hopd.ArgumentError, match="has been updated since it was loaded"):
        client.load("g", TREE, num_nodes=5, features=X, labels=np.arange(5))


def test_a_handle_that_follows_reads_the_newest(client, tree):
    live = client.graph("g", follow=True)
    copy = pickle.loads(pickle.dumps(live))
    newer = tree.update(
        add_nodes=1, add_edges=[(0, 5)], features=[[1, 1]], node_attrs={"z": np.arange(6)}
    )
    for each in live, copy:
        batch = each.sample([5], [-1], attrs=["z"])
        assert (np.array(batch.node_attrs["z"]).tolist(), batch.version) == ([5, 0], newer.version)
        assert (each.num_nodes, each.num_edges, "z" in each.node_attrs) == (6, 4, True)
    assert live.update(add_edges=[(1, 5)]).num_edges == len(live.csc().sources) == 5
    assert repr(live).endswith("follow=True)")
    client.drop("g")
    with pytest.raises(hopd.GraphNotFoundError):
        live.sample([0], [1])


def test_writers_may_race(client, stored):
    live = stored(np.empty((2, 0), int), num_nodes=200)
    with ThreadPoolExecutor(4) as pool:
        versions = set(
            pool.map(lambda node: live.update(add_edges=[(node, 0)]).version, range(200))
        )
    assert len(versions) == 200
    assert sorted(client.graph("g").csc().sources) == list(range(200))


def test_many_samples_can_be_awaited_at_once(client, tree):
    live = client.graph("g", follow=True)

    async def serve():
        return await asyncio.gather(
            *(live.sample_async([node], [2], attrs=["x"]) for node in [0, 1, 4] * 20)
        )

    assert [np.array(each.node).tolist() for each in asyncio.run(serve())] == [
        [0, 1, 2],
        [1, 3],
        [4],
    ] * 20


@pytest.mark.parametrize(
    ("window", "strict", "users"),
    [
        (None, False, ["ann", "bob"]),
        (datetime.timedelta(days=1), False, ["ann", "bob"]),
        (np.timedelta64(23, "h"), False, ["bob"]),
        (0, False, ["bob"]),
        (86_400e6, True, ["ann"]),
    ],
)
def test_a_window_admits_only_recent_edges(shop, window, strict, users):
    batch = shop.sample(
        {"item": [0]}, [-1], seed_times=["2024-01-02"], window=window, strict=strict
    )
    assert shop.to_ids(batch.node["user"], "user") == users


def test_a_window_over_float_times_and_bad_windows(stored):
    graph = stored(TREE, edge_attrs={"t": [-0.5, 0.25, 9]}, time="t")
    taken = [
        len(graph.sample([0], [-1], seed_times=[0.25], window=each).row) for each in (0.7, 0.75)
    ]
    assert taken == [1, 2]
    for options, message in [
        ({"seed_times": [1.0], "window": -1}, "the window is -1"),
        ({"window": 1}, "window is about seed_times"),
        ({"seed_times": [1.0], "window": datetime.timedelta(1)}, "numbers of no known unit"),
    ]:
        with pytest.raises(hopd.ArgumentError, match=message):
            graph.sample([0], [1], **options)


@pytest.mark.parametrize("kind", ["pyg", "blocks"])
def test_a_loader_that_follows_keeps_one_version_for_each_pass(client, tree, kind):
    pytest.importorskip("torch_geometric")
    from hopd.pyg import NeighborLoader
    from hopd.torch import BlockLoader

    live = client.graph("g", follow=True)
    loader = (NeighborLoader if kind == "pyg" else BlockLoader)(
        live, [-1], [0] * 40, batch_size=1, device="cpu"
    )
    for nodes in 3, 4:
        for number, batch in enumerate(loader):
            assert len(batch.x) == nodes
            if number == 0:
                live.update(add_edges=[(nodes, 0)], node_attrs={f"extra{nodes}": np.arange(5)})
