"""Matrices, datasets and archives, written by other libraries or to their published layouts."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
from graphs import edges_of

import hopd

sparse = pytest.importorskip("scipy.sparse")
scipy_io = pytest.importorskip("scipy.io")

TEXT = b"1 0\n2 0\n3 1\n"
TREE = [(1, 0), (2, 0), (3, 1)]


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".npz"):
            np.savez_compressed(path, **content)
        elif name.endswith(".npy"):
            np.save(path, content)
        else:
            path.write_bytes(
                gzip.compress(content.encode()) if name.endswith(".gz") else content.encode()
            )
    return folder


def zipped(data):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/edges.txt", data)
        archive.writestr("__MACOSX/folder/._edges.txt", b"\0\5\26")
    return out.getvalue()


def tarred(data):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, content in ("README", b"About"), ("edges", data):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def zstd(data):
    return pytest.importorskip("pyarrow").compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize(
    "pack",
    [bz2.compress, lzma.compress, zstd, zipped, tarred, lambda data: zipped(gzip.compress(data))],
)
def test_any_packing_is_undone_and_never_read_in_part(load, pack):
    assert edges_of(load(pack(TEXT))) == TREE
    long = pack(b"".join(b"%d %d\n" % (i, i * i % 9973) for i in range(50_000)))
    for size in len(long) // 3, len(long) * 3 // 4:
        with pytest.raises(hopd.ArgumentError, match=r"truncated|corrupt|damaged"):
            load(long[:size])


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("symmetric", [False, True])
def test_matrices_are_scipys(load, tmp_path, layout, symmetric):
    matrix = sparse.random(30, 30, 0.2, random_state=1)
    matrix = (matrix + matrix.T if symmetric else matrix).asformat(layout)
    sparse.save_npz(tmp_path / "matrix.npz", matrix)
    scipy_io.mmwrite(
        tmp_path / "matrix.mtx", matrix, symmetry="symmetric" if symmetric else "general"
    )
    for name in "matrix.npz", "matrix.mtx":
        graph = load(tmp_path / name, weight="weight")
        every = graph.subgraph(range(30), attrs=["weight"])
        dense = np.zeros((30, 30))
        np.add.at(dense, (every.row.numpy(), every.col.numpy()), every.edge_attrs["weight"].numpy())
        np.testing.assert_allclose(dense, matrix.toarray(), rtol=1e-12)


def test_metis_counts_a_blank_line_as_a_vertex(load):
    graph = load(
        "% sizes, a weight, and edge weights\n4 2 111\n1 7 2 5\n1 7 1 5 4 9\n1 7\n1 7 2 9\n",
        weight="weight",
    )
    assert (edges_of(graph), graph.edge_attr("weight").tolist()) == (
        [(1, 0), (0, 1), (3, 1), (1, 3)],
        [5, 5, 9, 9],
    )
    assert sorted(edges_of(load("4 2\n2\n1 4\n\n2\n"))) == [(0, 1), (1, 0), (1, 3), (3, 1)]


def test_a_ring_that_could_be_an_edge_list_needs_its_format_named(load):
    ring = "3 3\n2 3\n1 3\n1 2\n"
    with pytest.raises(hopd.ArgumentError, match="format="):
        load(ring)
    assert (load(ring, format="metis").num_edges, load(ring, format="edges").num_edges) == (6, 4)


def test_konect_says_which_kind_of_graph_it_is(load):
    assert edges_of(load("% sym unweighted\n% 1 2 2\n1 2\n")) == [(1, 2), (2, 1)]
    assert edges_of(load("% asym posweighted\n1 2 0.5\n")) == [(1, 2)]
    assert list(load("% bip unweighted\n1 1\n").relations) == ["left:to:right"]


OGB = {
    "raw/edge.csv.gz": "0,1\n2,2\n",
    "raw/num-node-list.csv.gz": "4\n",
    "raw/num-edge-list.csv.gz": "2\n",
    "raw/node-feat.csv.gz": "0.5,1\n1.5,2\n2.5,3\n3.5,4\n",
    "raw/node-label.csv.gz": "3\n2\n1\n0\n",
    "raw/node_year.csv.gz": "2001\n2002\n2003\n2004\n",
    "raw/edge-feat.csv.gz": "7\n8\n",
    "split/time/train.csv.gz": "3\n0\n",
    "split/time/valid.csv.gz": "1\n",
    "split/time/test.csv.gz": "2\n",
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("name", "edges"),
    [("ogbn_arxiv", [(0, 1), (2, 2)]), ("products", [(0, 1), (1, 0), (2, 2), (2, 2)])],
)
def test_ogb_gets_reverses_where_ogb_adds_them(load, tmp_path, name, edges, packed):
    path = write(tmp_path / name, OGB)
    if packed:
        path = tmp_path / shutil.make_archive(tmp_path / "download", "zip", tmp_path, name)
    graph = load(path, time="node_year")
    assert edges_of(graph) == edges
    assert graph.node_attr("x").tolist() == [[0.5, 1], [1.5, 2], [2.5, 3], [3.5, 4]]
    assert graph.node_attr("y").ravel().tolist() == [3, 2, 1, 0]
    assert (
        graph.edge_attr("edge_attr").ravel().tolist() == np.repeat([7, 8], len(edges) // 2).tolist()
    )
    assert (graph.split("train").tolist(), graph.time_attr) == ([3, 0], "node_year")


def test_ogbs_typed_and_binary_layouts(load, tmp_path):
    relation = "author___writes___paper"
    ends = np.array([[0, 1], [2, 2]])
    text = {
        "raw/num-node-dict.csv.gz": "author,paper\n2,3\n",
        "raw/triplet-type-list.csv.gz": "author,writes,paper\n",
        f"raw/relations/{relation}/edge.csv.gz": "0,2\n1,2\n",
        f"raw/relations/{relation}/num-edge-list.csv.gz": "2\n",
        "raw/node-feat/paper/node-feat.csv.gz": "1.5\n2.5\n3.5\n",
        "raw/node-label/paper/node-label.csv.gz": "1\n0\n1\n",
        "raw/nodetype-has-label.csv.gz": "author,paper\nFalse,True\n",
    }
    binary = {
        "raw/edge_index_dict.npz": {relation: ends},
        "raw/num_edges_dict.npz": {relation: [2]},
        "raw/num_nodes_dict.npz": {"author": [2], "paper": [3]},
        "raw/node_feat.npz": {"paper": [[1.5], [2.5], [3.5]]},
        "raw/node-label.npz": {"paper": [[1], [0], [1]]},
    }
    for number, files in enumerate([text, binary]):
        graph = load(
            write(tmp_path / str(number) / "mag", files | {"split/time/paper/train.csv.gz": "2\n"})
        )
        assert edges_of(graph, "author:writes:paper") == [(0, 2), (1, 2)]
        assert graph.node_attr("x", "paper").ravel().tolist() == [1.5, 2.5, 3.5]
        assert graph.node_attr("y", "paper").ravel().tolist() == [1, 0, 1]
        assert (graph.split("train", "paper").tolist(), graph.node_types["author"].num_nodes) == (
            [2],
            2,
        )
    plain = {
        "raw/data.npz": {
            "edge_index": ends,
            "num_nodes_list": [3],
            "num_edges_list": [2],
            "node_feat": np.eye(3),
        },
        "raw/node-label.npz": {"node_label": [[1.0], [np.nan], [0.0]]},
    }
    graph = load(write(tmp_path / "papers100M-bin", plain))
    assert (edges_of(graph), set(graph.node_attrs)) == ([(0, 2), (1, 2)], {"x", "y"})


GRAPHBOLT = """
graph:
  nodes: [{type: user, num: 2}, {type: item, num: 3}]
  edges:
    - {type: "user:buys:item", format: csv, path: buys.csv}
    - {type: "item:like:item", format: numpy, path: data/like.npy}
feature_data:
  - {domain: node, type: item, name: feat, format: numpy, path: data/feat.npy}
tasks:
  - name: task
    train_set:
      - type: item
        data:
          - {name: seeds, format: numpy, path: data/seeds.npy}
          - {name: labels, format: numpy, path: data/labels.npy}
"""


def test_graphbolt_is_read_and_its_pickles_are_not(load, tmp_path):
    arrays = {"like": [[0], [1]], "feat": np.eye(3), "seeds": [2, 0], "labels": [5, 6]}
    files = {"buys.csv": "1,2\n"} | {f"data/{name}.npy": each for name, each in arrays.items()}
    graph = load(write(tmp_path, files | {"metadata.yaml": GRAPHBOLT}) / "metadata.yaml")
    assert (edges_of(graph, "buys"), edges_of(graph, "like")) == ([(1, 2)], [(0, 1)])
    assert (graph.node_attr("y", "item").tolist(), graph.split("train", "item").tolist()) == (
        [6, -1, 5],
        [2, 0],
    )
    write(
        tmp_path, {"metadata.yaml": GRAPHBOLT.replace("feat, format: numpy", "feat, format: torch")}
    )
    with pytest.raises(hopd.ArgumentError, match="pickle"):
        load(tmp_path)


def everything_in(graph):
    types, relations = graph.node_types or {None: graph}, graph.relations or {None: graph}
    found = {"roles": (graph.weight_attr, graph.time_attr, graph.times_are_dates)}
    for name, each in types.items():
        found[name, "ids"] = graph.to_ids(range(each.num_nodes), name)
        found |= {(name, key): graph.split(key, name).tolist() for key in each.splits}
    attrs = {
        key
        for each in [*types.values(), *relations.values()]
        for key in getattr(each, "attrs", [*graph.node_attrs, *graph.edge_attrs])
    }
    seeds = {name: range(each.num_nodes) for name, each in types.items()}
    batch = graph.subgraph(seeds, edge_ids=True, attrs=attrs)

    def listed(value):
        return (
            {key: listed(each) for key, each in value.items()}
            if isinstance(value, dict)
            else (value.dtype, value.tolist())
        )

    return found | {
        field: listed(getattr(batch, field))
        for field in ("edge_index", "edge", "node_attrs", "edge_attrs")
    }


@pytest.mark.parametrize(
    "options", [{}, {"undirected": True}, {"undirected": True, "coalesce": True}]
)
@pytest.mark.parametrize("typed", [False, True])
def test_an_export_loads_back_the_same(client, daemon, tmp_path, options, typed):
    pandas = pytest.importorskip("pandas")
    random = np.random.default_rng(0)
    names = np.array(["ann", 'b"ob', "zoë", "a,b", "7", "../x"])
    when = np.datetime64("2020-01-01") + random.integers(5, size=40)
    frame = pandas.DataFrame(
        {
            "src": random.choice(names, 40),
            "dst": random.choice(names, 40),
            "w": random.random(40),
            "when": when,
        }
    )
    more = {
        "features": pandas.DataFrame({"id": names, "f": np.arange(6.0)}),
        "splits": {"train": ["zoë"]},
    }
    data = {"a:to:b": frame, "a:near:a": frame[:9]} if typed else frame
    graph = client.load(
        "g",
        data,
        weight="w",
        time="when",
        overwrite=True,
        **options,
        **{key: {"a": each} if typed else each for key, each in more.items()},
    )
    daemon.json("export", "g", tmp_path / "out")
    assert "not empty" in daemon.refusal("export", "g", tmp_path / "out")
    daemon.json("load", "again", tmp_path / "out", "--overwrite")
    assert everything_in(client.graph("again")) == everything_in(graph)
    assert np.load(next(tmp_path.glob("out/*edges.npy"))).shape[0] == 2


def test_stored_zeros_are_edges_and_are_counted(load, tmp_path, caplog):
    matrix = sparse.csr_matrix(np.ones((2, 2)))
    matrix.setdiag(0)
    sparse.save_npz(tmp_path / "m.npz", matrix)
    scipy_io.mmwrite(tmp_path / "m.mtx", matrix, symmetry="general")
    for data in matrix, tmp_path / "m.npz", tmp_path / "m.mtx":
        caplog.clear()
        assert edges_of(load(data)) == [(0, 0), (0, 1), (1, 0), (1, 1)]
        assert "2 stored zero(s)" in caplog.text


def test_matrix_market_may_hold_unsigned_integers(load):
    text = "%%MatrixMarket matrix coordinate unsigned-integer general\n2 2 1\n2 1 7\n"
    graph = load(text, weight="value")
    assert (edges_of(graph), graph.edge_attr("weight").tolist()) == ([(1, 0)], [7])


@pytest.mark.parametrize("name", ["num_nodes", "features", "node_feat", "x"])
def test_a_npz_keeps_its_last_nodes_though_they_have_no_edges(load, tmp_path, caplog, name):
    rows = np.arange(12.0).reshape(6, 2)
    arrays = {name: 6 if name == "num_nodes" else rows, "labels": np.arange(6), "odd": np.ones(2)}
    graph = load(write(tmp_path, {"g.npz": {"edge_index": np.array(TREE).T, **arrays}}) / "g.npz")
    assert (graph.num_nodes, graph.unused_ids, edges_of(graph)) == (6, 0, TREE)
    assert graph.node_attr("y").tolist() == list(range(6))
    assert name == "num_nodes" or graph.node_attr("x").tolist() == rows.tolist()
    assert "'odd' left out" in caplog.text


def test_a_mask_may_hold_several_splits(load, tmp_path):
    masks = np.array([[1, 0, 0, 1], [0, 1, 1, 0]], bool)
    edges = np.array(TREE)
    write(tmp_path, {"g.npz": {"edges": edges, "train_masks": masks, "test_mask": masks[0]}})
    for graph in (
        load(tmp_path / "g.npz"),
        load(edges, node_attrs={"train_mask": masks.T, "test_mask": masks[0]}),
        load(edges, splits={"train": masks.T, "test": masks[0]}),
    ):
        found = {name: graph.split(name).tolist() for name in graph.splits}
        assert found == {"train_0": [0, 3], "train_1": [1, 2], "test": [0, 3]}


def test_graphbolt_may_keep_attributes_with_its_graph(load, tmp_path):
    metadata = """dataset_name: g
graph:
  nodes: [{num: 4}]
  edges: [{format: csv, path: e.csv}]
  feature_data: [{domain: edge, name: timestamp, format: numpy, path: t.npy}]
"""
    files = {"metadata.yaml": metadata, "e.csv": "1,0\n2,0\n3,1\n", "t.npy": [7, 8, 9]}
    graph = load(write(tmp_path, files), time="timestamp")
    assert (graph.time_attr, graph.edge_attr("timestamp").tolist()) == ("timestamp", [7, 8, 9])


def test_an_exports_names_stay_text_for_any_reader_of_yaml(client, daemon, tmp_path):
    yaml = pytest.importorskip("yaml")
    names = ["no", "2020", "null", "1e3"]
    attrs = {name: np.zeros(2, np.float32) for name in names}
    client.load("on", [[0], [1]], node_attrs=attrs)
    daemon.json("export", "on", tmp_path)
    read = yaml.safe_load((tmp_path / "metadata.yaml").read_text())
    assert {each["name"] for each in read["feature_data"]} == set(names)
    assert (read["dataset_name"], read["graph"]["nodes"]) == ("on", [{"num": 2}])
