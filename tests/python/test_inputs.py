"""Everything that `client.load` takes, but for PyG's and DGL's graphs."""

import gzip

import numpy as np
import pytest
from graphs import TREE
from harness import public_data

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
sparse = pytest.importorskip("scipy.sparse")

PAIRS = [(1, 0), (2, 0), (3, 1)]


def pairs(graph):
    """By edge id, in the ids that the graph was loaded with."""
    batch = graph.subgraph(range(graph.num_nodes), edge_ids=True)
    ids = graph.to_ids(batch.node)
    return [
        (ids[row], ids[col])
        for _, row, col in sorted(zip(batch.edge, batch.row, batch.col, strict=True))
    ]


@pytest.mark.parametrize(
    "data",
    [
        TREE,
        TREE.T,
        TREE.tolist(),
        PAIRS,
        tuple(TREE),
        np.asfortranarray(TREE, np.uint8),
        TREE.astype(">i4"),
        TREE[:, ::-1].copy()[:, ::-1],
        *(
            sparse.coo_array(([5, 0, 7], TREE), (4, 4)).asformat(each)
            for each in ("coo", "csr", "csc")
        ),
        pd.DataFrame(PAIRS),
        pd.DataFrame({"weight": 0.5, "Target": TREE[1], "Source": TREE[0] * 1.0}, index=[7, 5, 6]),
        pd.DataFrame(PAIRS, dtype="Int32"),
        pd.DataFrame(PAIRS, dtype="category"),
        pd.DataFrame(PAIRS, dtype=str),
        pl.DataFrame({"dst": TREE[1], "src": TREE[0]}),
        pa.table({"a": pa.chunked_array([[1], [2, 3]]), "b": TREE[1].astype("uint64")}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_each_form_gives_the_same_graph(load, data):
    graph = load(data)
    assert (graph.num_nodes, graph.mapped_ids, pairs(graph)) == (4, False, PAIRS)


def test_files_are_read_as_hopctl_reads_them(client, load, tmp_path):
    (tmp_path / "caf\udce9 --src").write_bytes(gzip.compress(b"w;a;b\n9;1;0\n9;2;0\n9;3;1\n"))
    np.save(tmp_path / "edges.npy", TREE)
    np.save(tmp_path / "x.npy", np.eye(4, dtype=np.float16))
    (tmp_path / "y.csv").write_text("id,label\n3,cat\n0,dog\n")
    assert pairs(load(tmp_path / "caf\udce9 --src", src="a", dst=3)) == PAIRS
    for edges in str(tmp_path / "edges.npy"), TREE:
        tables = {"features": tmp_path / "x.npy", "labels": tmp_path / "y.csv"}
        graph = client.load("g", edges, temporary=True, **tables)
        assert (graph.node_attrs["x"], graph.node_attr("y").tolist()) == (
            ("float16", (4, 4)),
            [1, -1, -1, 0],
        )


def test_options_turn_mirror_and_merge_edges(load):
    assert pairs(load(TREE, reverse=True)) == [(0, 1), (0, 2), (1, 3)]
    assert load([(0, 1), (1, 0), (0, 1)], undirected=True).num_edges == 6
    assert load([(0, 1), (1, 0), (0, 1)], undirected=True, coalesce=True).num_edges == 2
    assert load(np.empty((2, 0)), num_nodes=3).num_nodes == 3
    assert load(([7, 8], [8, 900]), ids="map").to_index([900, "7"]).tolist() == [2, 0]


def test_a_frames_own_ids_are_mapped_and_tables_join_by_them(load, caplog, tmp_path):
    edges = pd.DataFrame(
        {"from": ["zoë", "bo"], "to": ["bo", "al"], "w": [0.5, 2], "v": [[1, 2], [3, 4]]}
    )
    people = pd.DataFrame(
        {"name": ["al", "zoë", "bo"], "age": [30, 10, 20], "tall": [True, False, True]}
    )
    edges.to_parquet(tmp_path / "edges")
    people.to_parquet(tmp_path / "people")
    for data, features in (edges, people), (tmp_path / "edges", tmp_path / "people"):
        graph = load(
            data,
            edge_attrs=["w", "v"],
            features=features,
            labels=people[["name", "age"]],
            splits={"test": ["al"]},
        )
        assert pairs(graph) == [("zoë", "bo"), ("bo", "al")]
        assert graph.node_attr("x").tolist() == [[1], [0], [1]]  # The label is no feature.
        assert graph.node_attr("y").tolist() == [30, 10, 20]
        assert (graph.edge_attr("w").tolist(), graph.edge_attr("v").tolist()) == (
            [0.5, 2],
            [[1, 2], [3, 4]],
        )
        assert graph.to_ids(graph.split("test")) == ["al"]
    assert "ids mapped" in caplog.text
    sparse_ids = pd.DataFrame({"u": [10**12, -4], "v": [5, 5]})
    assert pairs(load(sparse_ids)) == [(str(10**12), "5"), ("-4", "5")]


def test_a_published_parquet_file_loads(load):
    path = public_data("parquet/foras_citations.parquet")
    frame = pd.read_parquet(path)
    expected = list(zip(frame.iloc[:, 0], frame.iloc[:, 1], strict=True))
    assert pairs(load(path, src=1, dst=2)) == expected


def test_weights_and_times_come_from_columns_values_or_attributes(load, tmp_path):
    days = pd.to_datetime(
        ["2020-01-02T00:00+05:00", "2020-01-01T00:00+05:00", "2020-01-03T00:00+05:00"]
    )
    frame = pd.DataFrame({"src": [1, 2, 3], "dst": 0, "w": [2, 1, 0], "when": days})
    frame.to_csv(tmp_path / "edges", index=False)
    moment = np.array(["2020-01-01T19:00"], "datetime64[ns]")
    for data in frame, pa.table(frame), tmp_path / "edges":
        graph = load(data, weight="w", time=4)
        assert graph.sample([0], [-1], strategy="weighted").node.tolist() == [0, 2, 1]
        assert graph.sample([0], [1], strategy="latest", seed_times=moment).node.tolist() == [0, 1]
    for graph in (
        load(sparse.coo_array(([0, 5, 7], TREE), (4, 4)), weight="w"),
        load(TREE, edge_attrs={"w": [0, 5, 7]}, weight="w"),
    ):
        assert (graph.weight_attr, graph.sample([0], [-1], strategy="weighted").node.tolist()) == (
            "w",
            [0, 2],
        )


def test_a_text_files_times_may_be_its_nodes(load, tmp_path):
    (tmp_path / "edges").write_text("1 0\n2 0\n")
    graph = load(tmp_path / "edges", node_attrs={"t": [0, 5, 3]}, time="t")
    assert graph.sample([0], [-1], seed_times=[4]).node.tolist() == [0, 2]


def test_masks_become_splits(load):
    graph = load(
        TREE, node_attrs={"val_mask": np.array([0, 1, 0, 1], bool)}, splits={"all": range(4)}
    )
    assert {name: graph.split(name).tolist() for name in graph.splits} == {
        "all": [0, 1, 2, 3],
        "val": [1, 3],
    }


NAMED = pd.DataFrame({"a": ["p", "q"], "b": ["q", "r"]})


@pytest.mark.parametrize(
    ("words", "data", "options"),
    [
        ("'x' has 3 rows, but there are 4 nodes", TREE, {"features": np.zeros((3, 2))}),
        (
            "'y' has 9 rows, but there are 4 nodes. .*state the node count",
            TREE,
            {"labels": np.zeros(9)},
        ),
        ("'w' has 4 rows, but there are 3 edges", TREE, {"edge_attrs": {"w": np.zeros(4)}}),
        ("holds complex", TREE, {"features": np.zeros(4, complex)}),
        ("holds <U1", TREE, {"labels": list("abcd")}),
        ("0 dimensions", TREE, {"labels": 1}),
        ("no plain, dense array", TREE, {"features": [[1], [1, 2], [1], [1]]}),
        ("given twice", TREE, {"labels": [0] * 4, "node_attrs": {"y": [1] * 4}}),
        ("names the column", TREE, {"edge_attrs": ["w"]}),
        ("'train' names node 4", TREE, {"splits": {"train": [4]}}),
        ("holds float64", TREE * 1.0, {}),
        (r"sources\[0\] is -1", -TREE, {}),
        ("Raise the node count", TREE, {"num_nodes": 2}),
        ("2 sources but 1 targets", ([0, 1], [1]), {}),
        (r"shape \[3, 3\]", np.eye(3, dtype=int), {}),
        ("data is set", set(), {}),
        ("each relation once", {}, {}),
        ("square", sparse.eye(2, 3), {}),
        ("its own 2 nodes", sparse.eye(2), {"num_nodes": 3}),
        ("for files and frames", TREE, {"src": 1, "dst": 2}),
        ("for text files", NAMED, {"header": True}),
        ("only one of src and dst", NAMED, {"src": "a"}),
        ("no column is named 'c'", NAMED, {"src": "a", "dst": "c"}),
        ("src= and dst=", NAMED.assign(c=1), {}),
        ("nan in row 1", pd.DataFrame({"a": [1, None], "b": [2, 3]}), {}),
        ("in row 0", pd.DataFrame({"a": [None, "p"], "b": ["q", "r"]}), {}),
        ("1.5 in row 0", pd.DataFrame({"a": [1.5], "b": [2]}), {}),
        ("row 0: the id 'p' .* ids='map'", NAMED, {"ids": "keep"}),
        ("by position", NAMED, {"features": np.zeros((3, 1))}),
        (
            "1 node.* no row, among them 'r'",
            NAMED,
            {"features": pd.DataFrame({"id": ["p", "q"], "y": 1})},
        ),
        ("no node 's'", NAMED, {"labels": pd.DataFrame({"id": ["s"], "y": 1})}),
        ("no partitioner or file", TREE, {"partition": "metsi"}),
        ("needs a partitioner", TREE, {"hot_rows": "1%"}),
    ],
)
def test_what_is_wrong_is_refused_by_name(client, words, data, options):
    with pytest.raises(ValueError, match=words):
        client.load("wrong", data, **options)
    assert "wrong" not in client.list()


def test_a_bad_file_is_named(load, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        load(tmp_path / "absent")
    (tmp_path / "cut").write_bytes(b"PAR1\x15\x00")
    with pytest.raises(ValueError, match="damaged Parquet"):
        load(tmp_path / "cut")
    (tmp_path / "text").write_text("0 1\n1 9\n")
    with pytest.raises(ValueError, match=r"text.*num_nodes= ?5"):
        load(tmp_path / "text", num_nodes=5, ids="keep")
