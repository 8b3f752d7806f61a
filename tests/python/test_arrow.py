"""Every library's tables take one path, and hopctl and Python load alike."""

import datetime
import json
import sys
from decimal import Decimal

import numpy as np
import pytest
from graphs import edges_of, named_edges, random_edges
from harness import run

import hopd

duckdb = pytest.importorskip("duckdb")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

LONG = "a name of more than twelve bytes"
EDGES = {"from": ["bö", LONG, "cy"], "to": ["ann", "ann", LONG], "w": [1.5, 0, 2]}
NODES = {"id": ["ann", "bö", "cy", LONG, "dee"], "a": [1, 2, None, 4, 5], "y": list("uvuvu")}


def in_pieces(columns):
    """Several batches, none of which starts at the start of its buffers."""
    table = pa.table(columns)
    padded = pa.concat_tables([table, table]).combine_chunks()
    return pa.concat_tables([padded.slice(len(table), 1), padded.slice(1, len(table) - 1)])


MAKERS = {
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
    "pieces": in_pieces,
    "reader": lambda columns: in_pieces(columns).to_reader(),
    "duckdb": lambda columns: duckdb.connect().from_arrow(pa.table(columns)),
}


def wheels_hopctl(daemon, *arguments, before=""):
    start = f"import sys; from hopd._programs import hopctl; {before}hopctl()"
    return run(sys.executable, "-c", start, "--runtime-dir", daemon.runtime_dir, *arguments)


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_each_library_gives_the_graph_that_pandas_does(load, make):
    def loaded(make):
        return load(make(EDGES), weight="w", features=make(NODES), label="y")

    graph = loaded(make)
    assert named_edges(graph) == list(zip(EDGES["from"], EDGES["to"], strict=True))
    np.testing.assert_array_equal(graph.node_attr("x")[:, 0], [1, 2, np.nan, 4, 5])
    assert graph.node_attr("y").tolist() == [0, 1, 0, 1, 0]
    assert graph.info()["version"] == loaded(pd.DataFrame).info()["version"]


DAY = datetime.datetime(1969, 12, 31)
DAYS = [DAY, DAY + datetime.timedelta(2), DAY + datetime.timedelta(20_000)]
MICROSECONDS = np.array([-1, 1, 19_999]) * 86_400_000_000
NUMBERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
ROWS = [[1, 2], [3, 4], [5, 6]]
COLUMNS = [
    *(
        (pa.array(each := np.array([1, 0, 100], t)), each)
        for t in [*NUMBERS, "f2", "f4", "f8", "?"]
    ),
    (pa.array([1, None, 3]), np.array([1, np.nan, 3])),
    (pa.array([True, None, False]), np.array([1, np.nan, 0])),
    (pa.array([1.5, None, 3], pa.float32()), np.array([1.5, np.nan, 3], "f4")),
    (pa.array([7, 9, 7]).dictionary_encode(), np.array([7, 9, 7])),
    (pa.array([Decimal("0.1"), Decimal("-12.25"), None]), np.array([0.1, -12.25, np.nan])),
    *(
        (pa.array(DAYS, pa.timestamp(unit, "UTC")), MICROSECONDS)
        for unit in ["s", "ms", "us", "ns"]
    ),
    *((pa.array([d.date() for d in DAYS], t), MICROSECONDS) for t in [pa.date32(), pa.date64()]),
    (pa.array(ROWS), np.array(ROWS)),
    (pa.array(ROWS, pa.large_list(pa.int8())), np.array(ROWS, "i1")),
    (pa.array(ROWS, pa.list_(pa.float32(), 2)), np.array(ROWS, "f4")),
    (pa.array([[row, row] for row in ROWS]), np.array([[row, row] for row in ROWS])),
]


@pytest.mark.parametrize(("column", "expected"), COLUMNS, ids=[str(c.type) for c, _ in COLUMNS])
def test_a_column_keeps_its_values_and_its_type(load, column, expected):
    table = in_pieces({"src": [1, 2, 3], "dst": [0, 0, 1], "v": column})
    np.testing.assert_array_equal(
        load(table, edge_attrs=["v"]).edge_attr("v"), expected, strict=True
    )


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view(), "dictionary"])
def test_every_kind_of_text_is_an_id(load, kind):
    def text(ids):
        return pa.array(ids).dictionary_encode() if kind == "dictionary" else pa.array(ids, kind)

    table = pa.table({"from": text(EDGES["from"]), "to": text(EDGES["to"])})
    assert named_edges(load(table.slice(1))) == [(LONG, "ann"), ("cy", LONG)]


@pytest.mark.parametrize(
    ("cause", "column"),
    [
        ("different lengths", pa.array([[1], [2, 3], [4]])),
        ("lacks a list", pa.array([[1], None, [4]])),
        ("Arrow type", pa.array([{"a": 1}] * 3)),
        ("not numbers", pa.array(["a", "b", "c"])),
        ("finer than microseconds", pa.array([1, 2, 3], pa.timestamp("ns"))),
        ("lacks a date", pa.array([DAY, None, DAY])),
    ],
)
def test_a_column_that_cannot_be_stored_matters_only_if_it_is_named(load, cause, column):
    table = pa.table({"src": [1, 2, 3], "dst": [0, 0, 1], "v": column})
    assert edges_of(load(table)) == [(1, 0), (2, 0), (3, 1)]
    with pytest.raises(hopd.ArgumentError, match=f"column 'v' .*{cause}"):
        load(table, edge_attrs=["v"])


def test_a_stream_that_fails_loads_nothing(load):
    def batches():
        yield pa.record_batch({"src": [1], "dst": [0]})
        raise RuntimeError("the database went away")

    schema = pa.schema({"src": pa.int64(), "dst": pa.int64()})
    with pytest.raises(hopd.Error, match="the database went away"):
        load(pa.RecordBatchReader.from_batches(schema, batches()))


def test_an_error_lists_the_arguments_that_its_remedy_names(load):
    with pytest.raises(hopd.ArgumentError, match=r"'--label', .* with src= and dst=") as refusal:
        load(pa.table({"--label": [0], "b": [1], "c": [2], "d": [3]}))
    assert refusal.value.options == ("src", "dst")


@pytest.mark.parametrize("parts", [1, 2])
def test_the_wheels_hopctl_reads_parquet_as_python_does(client, daemon, tmp_path, parts):
    (tmp_path / "edges").mkdir()
    for part, table in enumerate(in_pieces(EDGES).to_batches() if parts > 1 else [EDGES]):
        pq.write_table(pa.table(table), tmp_path / "edges" / f"part-{part}.parquet")
    edges = tmp_path / "edges" / ("" if parts > 1 else "part-0.parquet")
    pd.DataFrame(NODES).set_index("id").to_parquet(nodes := tmp_path / "nodes")
    flags = ["--weight", "w", "--features", nodes, "--label", "y", "--overwrite", "--json"]
    result = wheels_hopctl(daemon, "load", "q", edges, *flags)
    assert result.returncode == 0, result.stderr
    graph = client.load("q", pd.DataFrame(EDGES), weight="w", features=nodes, label="y")
    assert json.loads(result.stdout)["version"] == graph.info()["version"]

    assert "pip install 'hopd[parquet]'" in daemon.refusal("load", "q", edges)
    lacking = wheels_hopctl(daemon, "load", "q", edges, before="sys.modules['pyarrow'] = None; ")
    assert lacking.returncode == 1
    assert lacking.stderr.endswith("is Parquet. Run: pip install pyarrow\n")


def test_parquets_times_still_count_beside_the_nodes_times(daemon, tmp_path):
    pq.write_table(pa.table({"src": [1], "dst": [0], "ts": [9]}), edges := tmp_path / "edges")
    flags = ["--time", "ts", "--node-times", daemon.file("id,time\n0,1\n1,1\n"), "--overwrite"]
    assert wheels_hopctl(daemon, "load", "q", edges, *flags).returncode == 0
    sample = ["sample", "q", "--seeds", 0, "--fanouts", -1, "--seed-times"]
    assert [daemon.json(*sample, time)["edge"] for time in (5, 9)] == [[], [0]]


def test_a_parquet_file_within_a_dataset_does_not_hide_it(client, daemon, tmp_path):
    client.load("dataset", [[1, 2, 3], [0, 0, 1]])
    daemon.json("export", "dataset", tmp_path / "out")
    pq.write_table(pa.table({"a": [0], "b": [1]}), tmp_path / "out" / "notes.parquet")
    assert client.load("g", tmp_path / "out", temporary=True).num_edges == 3


@pytest.mark.parametrize("cells", [[[False, True], [True, False]], [[], []], [[True], []]])
def test_a_column_of_lists_is_no_mask(load, cells):
    table = pa.table({"id": [0, 1], "flags": pa.array(cells, pa.list_(pa.bool_()))})
    with pytest.raises(hopd.ArgumentError, match="several columns"):
        load([[0], [1]], splits={"s": table})


@pytest.mark.parametrize("labels", [[1, None], [1.5, None]])
def test_a_missing_label_is_counted(daemon, tmp_path, labels):
    pq.write_table(pa.table({"id": [0, 1], "label": labels}), path := tmp_path / "labels")
    result = wheels_hopctl(daemon, "load", "q", daemon.file("0 1\n"), "--labels", path, "--dry-run")
    assert "1 node(s) without a label" in result.stderr


@pytest.mark.parametrize("method", ["metis", "hotness", "range", "file"])
def test_python_partitions_as_hopctl_does(new_cluster, tmp_path, method):
    daemon = new_cluster(2).start()[0]
    np.save(tmp_path / "edges.npy", edges := random_edges(300, 3000))
    np.savetxt(tmp_path / "train", train := np.arange(0, 300, 7), "%d")
    np.savetxt(tmp_path / "file", np.arange(300) % 2, "%d")
    method = tmp_path / "file" if method == "file" else method
    flags = ["--partition", method, "--hot-rows", "10%", "--train", tmp_path / "train"]
    expected = daemon.json("load", "a", tmp_path / "edges.npy", *flags)["partition"]
    client = hopd.connect(daemon.runtime_dir)
    graph = client.load("b", edges, splits={"train": train}, partition=method, hot_rows="10%")
    assert graph.info()["partition"]["method"] == expected["method"]
    assert graph.nodes_on(0).tolist() == client.graph("a").nodes_on(0).tolist()
    assert graph.csc().nodes.tolist() == client.graph("a").csc().nodes.tolist()


def test_a_partitioner_never_sees_an_end_that_is_no_node(client):
    with pytest.raises(IndexError, match="is 9"):
        client.load("g", np.array([[0, 9, 1], [1, 0, 2]]), num_nodes=3, partition="metis")
