"""A graph and its node table, saved in random ways, load as that graph or are refused."""

import csv
import logging
import random
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from graphs import edges_of

import hopd

ENDS = [("src", "dst"), ("fromUser", "toUser"), ("sender", "receiver"), ("Source ID", "Target ID")]
ID_NAMES = ["id", "node", "user_id", "paperId", "account"]
LABEL_NAMES = ["label", "Class", "y", "is_bad"]


@dataclass
class Tables:
    edges: pd.DataFrame
    nodes: pd.DataFrame
    remedies: dict


def random_tables(draw):
    count = draw.randint(4, 20)
    spell = draw.choice([int, int, lambda i: 1000 + 997 * i, "n{}".format, "Doe, {} Jr".format])
    ids = [spell(i) for i in range(count)]
    if spell is int and draw.random() < 0.5:
        ids = draw.sample(range(2 * count), count)
    ring = draw.sample(ids, draw.choice([count, draw.randint(3, count)]))
    pairs = [*zip(ring, ring[1:] + ring[:1], strict=True)]
    pairs += [tuple(draw.choices(ring, k=2)) for _ in range(count)]
    source, target = draw.choice([*ENDS, ("fan", "idol")])
    edges = pd.DataFrame(pairs, columns=[source, target])
    if draw.random() < 0.5:
        edges["amount"] = draw.choices(draw.choice([[0.5, 2.25], [3, 4]]), k=len(pairs))
    # Nothing could tell unknown names that are the wrong way round.
    if source != "fan":
        edges = edges[draw.sample(list(edges), edges.shape[1])]

    node_id, label = draw.choice(ID_NAMES), draw.choice(LABEL_NAMES)
    columns = {node_id: draw.sample(ids, count), label: draw.choices(range(3), k=count)}
    for i in range(draw.randint(1, 4)):
        values = draw.choice([[0.5, -1.25, 300.0], [30, 41], [True, False], [0.25, np.nan]])
        columns[f"f{i}"] = [*values[:2], *draw.choices(values, k=count - 2)]
    nodes = pd.DataFrame(columns)[draw.sample(list(columns), len(columns))]
    remedies = {"src": source, "dst": target, "node_id": node_id, "label": label, "header": True}
    return Tables(edges, nodes, remedies)


def save(table, path, draw):
    writer = draw.choice(["pandas", "pandas", "csv", "numpy"])
    separator = draw.choice(",;\t|")
    if writer == "numpy" and all(each.kind in "if" for each in table.dtypes):
        np.savetxt(path, table.to_numpy(), "%g", separator, header=separator.join(table))
    elif writer == "csv":
        with path.open("w", newline="", encoding=draw.choice(["utf-8-sig", "utf-16"])) as file:
            rows = csv.writer(file, delimiter=separator, quoting=draw.choice([0, 1, 2]))
            rows.writerows([list(table), *table.itertuples(index=False)])
    else:
        decimal = draw.choice(".,") if separator == ";" else "."
        missing = draw.choice(["", "NA", "NULL"])
        table.to_csv(
            path, sep=separator, index=draw.random() < 0.5, decimal=decimal, na_rep=missing
        )
    return path


def load_with_remedies(client, edges, nodes, remedies):
    given = {}
    while True:
        try:
            return client.load("g", edges, features=nodes, labels=nodes, temporary=True, **given)
        except hopd.Error as error:
            asked = {name: each for name, each in remedies.items() if f"{name}=" in str(error)}
            if asked.keys() <= given.keys():
                raise
            given |= asked


@pytest.mark.parametrize("seed", range(300))
def test_a_load_gives_the_graph_at_once_or_after_its_remedies(client, tmp_path, seed):
    draw = random.Random(seed)
    tables = random_tables(draw)
    edges, nodes = (
        each if draw.random() < 0.2 else save(each, tmp_path / name, draw)
        for name, each in {"edges": tables.edges, "nodes": tables.nodes}.items()
    )
    graph = load_with_remedies(client, edges, nodes, tables.remedies)

    names = tables.remedies
    index = {name: graph.to_index(tables.edges[names[name]].to_numpy()) for name in ("src", "dst")}
    batch = graph.sample(np.arange(graph.num_nodes), [-1], edge_ids=True)
    order = np.argsort(batch.edge)
    assert graph.num_nodes - graph.unused_ids == len(tables.nodes)
    assert np.asarray(batch.row)[order].tolist() == index["src"].tolist()
    assert np.asarray(batch.col)[order].tolist() == index["dst"].tolist()
    rows = graph.to_index(tables.nodes[names["node_id"]].to_numpy())
    assert not graph.mapped_ids or rows.tolist() == list(range(len(rows)))
    features = tables.nodes.drop(columns=[names["node_id"], names["label"]])
    np.testing.assert_array_equal(graph.node_attr("x")[rows], features.to_numpy(np.float32))
    np.testing.assert_array_equal(graph.node_attr("y")[rows], tables.nodes[names["label"]])


RING = np.array([[0, 1, 2], [1, 2, 0]])


def test_a_frame_may_have_its_ids_as_its_index_and_its_labels_as_words(client):
    flags = pd.array([True, None, False], "boolean")
    table = pd.DataFrame({"user": [2, 0, 1], "ok": flags, "kind": ["red", None, "blue"]})
    graph = client.load("g", RING, features=table.set_index("user"), label="kind", temporary=True)
    np.testing.assert_array_equal(graph.node_attr("x"), [[np.nan], [0], [1]])
    assert graph.node_attr("y").tolist() == [-1, 0, 1]


def test_several_columns_may_be_labels(client, tmp_path):
    table = pd.DataFrame({"id": [2, 0, 1], "a": [1, 0, 0], "f": [5, 3, 4], "b": [0, 1, 1]})
    table.to_csv(tmp_path / "nodes", index=False)
    for nodes in table, tmp_path / "nodes":
        graph = client.load("g", RING, features=nodes, label=["a", "b"], temporary=True)
        assert graph.node_attr("x").tolist() == [[3], [4], [5]]
        assert graph.node_attr("y").tolist() == [[0, 1], [0, 1], [1, 0]]


def test_columns_that_are_left_out_are_warned_of(client, tmp_path, caplog):
    (path := tmp_path / "nodes").write_text("id,town,a\n0,Köln,1\n1,Ulm,2\n2,Hof,3\n", "cp1252")
    with pytest.raises(hopd.Error, match=r"line 2.*encoding="):
        client.load("g", RING, features=path, temporary=True)
    with caplog.at_level(logging.WARNING, "hopd"):
        client.load("g", RING, features=path, encoding="cp1252", temporary=True)
    assert "left out, as no numbers: column 'town'" in caplog.text


def test_a_column_without_a_table_is_refused(client):
    for options in {"label": "a"}, {"features": np.ones((3, 1)), "feature_columns": ["a"]}:
        with pytest.raises(hopd.ArgumentError, match="no table"):
            client.load("g", RING, temporary=True, **options)


@pytest.mark.parametrize("as_files", [False, True])
def test_each_relation_names_its_own_columns(client, tmp_path, as_files):
    buys, follows = "user:buys:item", ("user", "follows", "user")
    data = {
        buys: pd.DataFrame({"itemId": [0, 1], "userId": [2, 2], "paid": [5, 6], "n": [1, 1]}),
        follows: pd.DataFrame({"since": [7], "idol": [0], "fan": [1]}),
    }
    for number, (name, table) in enumerate(data.items() if as_files else ()):
        table.to_csv(path := tmp_path / str(number), index=False)
        data[name] = path
    ends = {"src": {follows: "fan"}, "dst": {follows: "idol"}, "temporary": True}
    graph = client.load("g", data, time={buys: "paid", follows: 1}, **ends)
    batch = graph.sample({"user": [0, 1, 2], "item": [0, 1]}, [-1], attrs=["time"])
    found = {
        name.split(":")[1]: [
            np.asarray(each).tolist()
            for each in (row, batch.col[name], batch.edge_attrs[name]["time"])
        ]
        for name, row in batch.row.items()
    }
    assert found == {"buys": [[2, 2], [0, 1], [5, 6]], "follows": [[1], [0], [7]]}
    with pytest.raises(hopd.Error, match="since"):
        client.load("g", data, time={buys: "since"}, **ends)
    with pytest.raises(hopd.ArgumentError, match="a:b:c"):
        client.load("g", data, time={"a:b:c": "since"}, **ends)


def test_a_frame_is_warned_of_as_a_file_is(client, caplog):
    edges = pd.DataFrame({"userId": [1, 1], "itemId": [1, 2], "stars": [3, 4], "at": [5, 6]})
    client.load("g", edges, src="userId", dst="itemId", time="at", temporary=True)
    assert "two kinds of node" in caplog.text
    assert "left out: column 'stars'." in caplog.text


def test_parts_may_be_listed_or_matched(client, tmp_path):
    for number, row in enumerate([[1, 0], [2, 1]]):
        part = pd.DataFrame([row], columns=["src", "dst"])
        part.to_csv(tmp_path / f"{number}.csv", index=False)
        part.to_parquet(tmp_path / f"{number}.pq")
    for data in tmp_path / "*.csv", tmp_path / "*.pq", sorted(tmp_path.glob("*.csv")):
        assert edges_of(client.load("g", data, temporary=True)) == [(1, 0), (2, 1)]
    with pytest.raises(FileNotFoundError):
        client.load("g", tmp_path / "*.tsv")


def test_an_index_may_hold_the_ends(client):
    summed = pd.DataFrame({"src": [0, 1], "dst": [1, 2], "a": 5, "b": 7}).groupby(["src", "dst"])
    assert edges_of(client.load("g", summed.sum(), temporary=True)) == [(0, 1), (1, 2)]
    with pytest.raises(hopd.ArgumentError, match="both nodes and weights"):
        client.load("g", summed.sum(), weight="dst", temporary=True)


@pytest.mark.parametrize("header", ["item_id,user_id", "movieId,userId", "movie,users"])
def test_a_relations_types_tell_its_ends(client, saved, header):
    graph = client.load("g", {"users:rate:movies": saved(f"{header}\n0,1\n")}, temporary=True)
    assert edges_of(graph, "rate") == [(1, 0)]
    with pytest.raises(hopd.ArgumentError, match="src="):
        client.load("g", {"user:buys:item": saved("user,item,source,target\n0,1,web,home\n")})
