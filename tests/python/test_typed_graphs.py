"""Typed graphs and walks, from Python without a framework."""

import pickle

import numpy as np
import pandas as pd
import pytest
from graphs import edges_of, named_edges

import hopd

BUYS, FOLLOWS = "user:buys:item", "user:follows:user"


@pytest.fixture
def shop(client):
    return client.load(
        "shop",
        {("user", "buys", "item"): ([0, 1, 1], [0, 0, 1]), FOLLOWS: np.array([[2], [0]])},
        num_nodes={"item": 4},
        features={"user": np.arange(3.0)},
        node_attrs={"item": {"new_mask": np.arange(4) > 1}},
        edge_attrs={"buys": {"price": [5, 0, 7]}},
        weight="price",
        temporary=True,
    )


def lists(field):
    return {name: each.tolist() for name, each in field.items()}


def test_fields_are_keyed_by_type_and_relation(shop):
    batch = shop.sample({"item": [0]}, [-1, -1], edge_ids=True, attrs=["x", "price"])
    assert lists(batch.node) == {"user": [0, 1, 2], "item": [0]}
    assert lists(batch.edge_index) == {BUYS: [[0, 1], [0, 0]], FOLLOWS: [[2], [0]]}
    assert batch.num_sampled_edges == {BUYS: [2, 0], FOLLOWS: [0, 1]}
    assert (lists(batch.node_attrs["user"]), batch.node_attrs["item"]) == ({"x": [0, 1, 2]}, {})
    assert lists(batch.edge_attrs[BUYS]) == {"price": [5, 0]}
    alone = shop.sample(("item", [0]), {"buys": [2]}, strategy="weighted", edge_ids=True)
    assert lists(alone.edge) == {BUYS: [0], FOLLOWS: []}
    assert alone.edge_index[FOLLOWS].shape == (2, 0)


def test_a_handle_describes_each_type_and_relation(shop):
    shop = pickle.loads(pickle.dumps(shop))
    assert shop.node_types["item"] == (4, False, {"new_mask": ("bool", (4,))}, ("new",))
    assert shop.relations[BUYS][:3] == ("user", "item", 3)
    assert shop.split("new", "item").tolist() == [2, 3]
    assert shop.csc(("user", "item")).offsets.tolist() == [0, 2, 3, 3, 3]
    assert shop.edge_attr("price", BUYS).tolist() == [5, 0, 7]
    stream = shop.stream({"user": [2], "item": np.arange(4) < 2}, [], batch_size=2)
    assert [lists(batch.node) for batch in stream] == [
        {"user": [2], "item": [0]},
        {"user": [], "item": [1]},
    ]


def test_frames_share_each_types_ids(client):
    pandas = pytest.importorskip("pandas")
    buys = pandas.DataFrame({"who": ["ann", "bob"], "what": [9000, 9000], "day": [2, 1]})
    follows = pandas.DataFrame({"who": ["cy"], "whom": ["bob"]})
    graph = client.load(
        "g", {BUYS: buys, FOLLOWS: follows}, src=1, dst=2, time="day", reverse=True, temporary=True
    )
    assert list(graph.relations) == ["item:buys:user", FOLLOWS]
    assert graph.to_ids([0, 1, 2], "user") == ["ann", "bob", "cy"]
    batch = graph.sample(
        {"user": graph.to_index(["cy", "ann"], "user")}, [-1, -1], seed_times=[1, 1]
    )
    assert (graph.to_ids(batch.node["item"], "item"), batch.batch["item"].tolist()) == (
        ["9000"],
        [0],
    )


def test_a_walk_is_an_array_with_its_seed(client, shop):
    ring = client.load("g", (np.arange(9), np.arange(1, 10) % 9), undirected=True, temporary=True)
    walks = ring.walk([0, 4], 30, p=2, q=0.5)
    assert (walks.shape, walks[:, 0].tolist()) == ((2, 31), [0, 4])
    assert set(np.diff(walks).ravel() % 9) == {1, 8}
    assert walks.tolist() == ring.walk([0, 4], 30, p=2, q=0.5, seed=walks.seed).tolist()
    assert shop.walk([0], 2, relation="follows").tolist() == [[0, 2, 2]]


@pytest.mark.parametrize(
    ("words", "action"),
    [
        ("several node types", lambda graph: graph.sample([0], [1])),
        ("node type 'usr'", lambda graph: graph.sample({"usr": [0]}, [1])),
        ("relation 'rents'", lambda graph: graph.sample({"user": [0]}, {"rents": [1]})),
        ("twice", lambda graph: graph.sample({"user": [0]}, {"buys": [1], BUYS: [1]})),
        ("several relations", lambda graph: graph.sample_links([0], [0], [1])),
        ("p is 'x'", lambda graph: graph.walk([0], 1, p="x")),
        ("names no relation", lambda graph: graph.client.load("g", {"buys": [[0], [0]]})),
        ("dict by node type", lambda graph: graph.client.load("g", {BUYS: [[0], [0]]}, labels=[1])),
        ("dict by type", lambda graph: graph.client.load("g", {BUYS: [[0], [0]]}, num_nodes=1)),
        ("each relation once", lambda graph: graph.client.load("g", {})),
    ],
)
def test_mistakes_are_named(shop, words, action):
    with pytest.raises(hopd.ArgumentError, match=words):
        action(shop)


@pytest.mark.parametrize("as_frame", [False, True])
def test_triples_give_a_relation_for_each_name(load, as_frame):
    rows = [["00120", "_part_of", "00345"], ["00345", "_kind_of", "00771"], ["7", "_part_of", "7"]]
    data = pd.DataFrame(rows) if as_frame else "\n".join(map(" ".join, rows))
    with pytest.raises(hopd.ArgumentError, match="format='triples'"):
        load(data)
    graph = load(data, format="triples")
    assert {name: named_edges(graph, name) for name in graph.relations} == {
        "entity:_part_of:entity": [("00120", "00345"), ("7", "7")],
        "entity:_kind_of:entity": [("00345", "00771")],
    }


@pytest.mark.parametrize("as_frame", [False, True])
def test_the_column_called_relation_holds_them(load, as_frame):
    table = pd.DataFrame({"e1": [0], "e2": [1], "relation": [5]})
    graph = load(table if as_frame else table.to_csv(index=False), format="triples")
    assert edges_of(graph, "entity:5:entity") == [(0, 1)]


@pytest.mark.parametrize("as_frame", [False, True])
def test_triples_may_have_a_header_and_times(load, as_frame):
    table = pd.DataFrame({"tail": [1, 2], "year": [7, 8], "head": [0, 1], "relation": ["a", "b"]})
    graph = load(table if as_frame else table.to_csv(index=False), format="triples", time="year")
    found = [(edges_of(graph, n), graph.edge_attr(graph.time_attr, n).tolist()) for n in "ab"]
    assert found == [([(0, 1)], [7]), ([(1, 2)], [8])]
