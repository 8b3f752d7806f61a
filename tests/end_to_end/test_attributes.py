"""hopctl load --features and --labels. The values are read back from the stored image."""

import gzip
import io

import numpy as np
import pytest
from harness import public_data

KEPT = "1 0\n2 0\n"
MAPPED = "cy ann\nbob ann\n"  # cy, ann, bob


def npy(array):
    saved = io.BytesIO()
    np.save(saved, array)
    return saved.getvalue()


def expect_stored(daemon, info, name, expected):
    assert info["node_attrs"][name] == {"dtype": expected.dtype.name, "shape": list(expected.shape)}
    image, page = (daemon.graphs_dir / "g.hopd").read_bytes(), 4096
    wanted = expected.tobytes() + bytes(-expected.nbytes % page)
    assert any(image.startswith(wanted, at) for at in range(page, len(image), page))


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", ">i2", "u1", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_keeps_its_type_and_shape(daemon, dtype, order):
    values = np.arange(24).reshape(3, 2, 4).astype(np.dtype(dtype).newbyteorder("<"))
    saved = gzip.compress(npy(values.astype(dtype, order=order)))
    expect_stored(daemon, daemon.load(KEPT, "--features", daemon.file(saved, "x")), "x", values)


@pytest.mark.parametrize(
    "table",
    [
        "ann 3 4\nbob 5 6e0\ncy +1 2.5\n",
        'id,name,a,b\r\n"bob",B,5,6\r\n\r\nann,"A, a",3,4\r\ncy,C,1,2.5\r\n',
        ",node_id,a,b\n0,bob,5,6\n1,ann,3,4\n2,cy,1,2.5\n",
        'bob,"B; b",5,6\nann,A,3,4\ncy,C,1,2.5\n',
        "\ufeff# made by hand\ncy\t1\t2.5\tred\nann\t3\t4\tblue\nbob\t5\t6\tred",
    ],
)
def test_a_table_of_features_joins_by_id(daemon, table):
    info = daemon.load(MAPPED, "--features", daemon.file(table, "x"))
    expect_stored(daemon, info, "x", np.float32([[1, 2.5], [3, 4], [5, 6]]))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id,name,class\n2,c,7\n0,a,3\n1,b,5\n", np.int64([3, 5, 7])),
        (",id,class\n0,2,7\n1,0,3\n2,1,5\n", np.int64([3, 5, 7])),
        ("2 red\n0.0 red\n1 blue\n", np.int64([1, 0, 1])),
        ("2;4\n1;NA\n", np.int64([-1, -1, 4])),
        ("0,10\n1,NULL\n2,+2\n", np.int64([10, -1, 2])),
        ("0.000e+00 None\n1.00 Mild\n2 NA\n", np.int64([1, 0, -1])),
        ("0,0.5\n2,4\n", np.float32([0.5, np.nan, 4])),
    ],
)
def test_labels_are_a_tables_last_column(daemon, table, expected):
    expect_stored(daemon, daemon.load(KEPT, "--labels", daemon.file(table, "y")), "y", expected)


@pytest.mark.parametrize(
    ("edges", "content", "words"),
    [
        (KEPT, npy(np.zeros((4, 2))), "shape is [4, 2], but the graph has 3 nodes"),
        (KEPT, npy(np.float32(1)), "shape is []"),
        (KEPT, npy(np.zeros(3, dtype=object)), "astype"),
        (KEPT, npy(np.zeros(3, dtype=np.complex64)), "astype"),
        (KEPT, npy(np.zeros(3, dtype=bool)).replace(b"|b1", b">b8"), "astype"),
        (KEPT, npy(np.zeros((3, 2)))[:-1], "truncated"),
        (MAPPED, npy(np.zeros((3, 2))), "ids were mapped"),
        (KEPT, "0 1\n1 2\n", "1 node(s) have no row, among them '2'"),
        (KEPT, "0 1\n1 2\n0 3\n", "line 3: node '0' has a row already"),
        (KEPT, "3 1\n", "line 1: the graph has no node '3'"),
        (KEPT, "0.5 1.5\n", "line 1: the graph has no node '0.5'"),
        (KEPT, "0,1\n1,2,3\n", "line 2: there are 3 columns"),
        (KEPT, "0,1\n1,\n", "line 2: column 2 holds ''"),
        (KEPT, "0,1,NULL\n", "line 1: column 3 holds 'NULL'"),
        (KEPT, "0,1e99\n", "no float32"),
        (KEPT, "0\n1\n2\n", "line 1: there is one column"),
        (KEPT, "0 red\n", "holds a number"),
    ],
)
def test_bad_features_are_named_and_nothing_loads(daemon, edges, content, words):
    features = daemon.file(content, "x")
    refusal = daemon.refusal("load", "bad", daemon.file(edges), "--features", features)
    assert f"hopctl: {features}" in refusal
    assert words in refusal
    assert "bad" not in daemon.names()


def test_an_id_that_looks_like_a_comment_keeps_its_label(daemon):
    info = daemon.load("ann,#tag\n", "--labels", daemon.file("# labels\n#tag,7\nann,3\n", "y"))
    expect_stored(daemon, info, "y", np.int64([3, 7]))


def test_cora_takes_its_features_and_labels_from_one_file(daemon):
    cites, content = public_data("cora/cora.cites"), public_data("cora/cora.content.gz")
    info = daemon.json(
        "load", "g", cites, "--overwrite", "--features", content, "--labels", content
    )
    rows = {row[0]: row[1:] for row in np.loadtxt(content, dtype=str)}
    in_order = np.array([rows[node] for node in daemon.json("nodes", "g")])
    expect_stored(daemon, info, "x", in_order[:, :-1].astype(np.float32))
    expect_stored(daemon, info, "y", np.unique(in_order[:, -1], return_inverse=True)[1])
