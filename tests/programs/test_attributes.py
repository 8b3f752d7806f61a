"""hopctl load --features and --labels. The values are read back from the stored graph."""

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
    stored = info["node_attrs"][name]
    assert (stored["dtype"], stored["shape"]) == (expected.dtype.name, list(expected.shape))
    assert expected.tobytes() in [
        path.read_bytes() for path in daemon.graphs_dir.glob("g.arrays/*")
    ]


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
        "sep=,\nid,a,b\ncy,1,2.5\nann,3,4\nbob,5,6\n",
        "People\nAs of March 2020\n\nid;a;b\ncy;1;2,5\nann;3;4\nbob;5;6\n",
        ",People,,,\n,id,a,b,\n,cy,1,2.5,\n,,,,\n,ann,3,4,\n,bob,5,6,\n",
        "id,a,note,b\ncy,1,,2.5\nann,3,NA,4\nbob,5,,6\n",
        "user,0,1\ncy,1,2.5\nann,3,4\nbob,5,6\n",
        "cy,1,2.5,,\nann,3,4,,\nbob,5,6,,\n",
        "a,b,id\n1,2.5,cy\n3,4,ann\na,b,id\n5,6,bob\n",
        "# a,b,id\n1,2.5,cy\n3,4,ann\n5,6,bob\n",
        '"id" "a" "b"\n"1" "cy" 1 2.5\n"2" "ann" 3 4\n"3" "bob" 5 6\n',
        'id,about,a,b\ncy,"one\nann,x,7,8\n",1,2.5\nann,,3,4\nbob,two,5,6\n',
        "id,label,a,b\ncy,0,1,2.5\nann,1,3,4\nbob,0,5,6\n",
        'id,v\ncy,"[1, 2.5]"\nann,"[3.\n 4.]"\nbob,5;6\n',
    ],
)
def test_a_table_of_features_joins_by_id(daemon, table):
    info = daemon.load(MAPPED, "--features", daemon.file(table, "x"))
    rows = {"cy": [1, 2.5], "ann": [3, 4], "bob": [5, 6]}
    expect_stored(daemon, info, "x", np.float32([rows[each] for each in daemon.json("nodes", "g")]))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id,name,class\n2,c,7\n0,a,3\n1,b,5\n", np.int64([3, 5, 7])),
        (",id,class\n0,2,7\n1,0,3\n2,1,5\n", np.int64([3, 5, 7])),
        (",user_id,label\n0,2,7\n1,0,8\n2,1,9\n", np.int64([8, 9, 7])),
        (",label\n2,7\n0,8\n1,9\n", np.int64([8, 9, 7])),
        ("id,label,height,width\n0,7,1,2\n1,8,1,2\n2,9,1,2\n", np.int64([7, 8, 9])),
        ("Label,user\n0,2\n1,0\n2,1\n", np.int64([1, 2, 0])),
        ("id,bad\n0,TRUE\n1,\n2,True\n", np.int64([1, -1, 1])),
        ("2 red\n0.0 red\n1 blue\n", np.int64([1, 0, 1])),
        ("2;4\n1;NA\n", np.int64([-1, -1, 4])),
        ("0,10\n1,NULL\n2,+2\n", np.int64([10, -1, 2])),
        ("0.000e+00 None\n1.00 Mild\n2 NA\n", np.int64([1, 0, -1])),
        ("id,label\n0,2.0\n1,\n2,0.0\n", np.int64([2, -1, 0])),
        ("0,0.5\n2,4\n", np.float32([0.5, np.nan, 4])),
    ],
)
def test_labels_are_the_column_so_named_or_without_a_header_the_last(daemon, table, expected):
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
        (KEPT, "3 0.5\n", "the graph has no node '3', nor any other"),
        (KEPT, "0 1\n1 1\n2 1\nTotal 3\n", "line 4: the graph has no node 'Total'"),
        (MAPPED, "cy,1\nann,1\nbob,1\nTotal,3\n", "line 4: the graph has no node 'Total'"),
        (MAPPED, "cy,1\nAnn,1\nbob,1\n", "1 node(s) have no row, among them 'ann'"),
        (KEPT, "0\t0,1\n1\t1,0\n2\t0,1\n", "one number or two"),
        (KEPT, "0.5 1.5\n", "line 1: the graph has no node '0.5'"),
        (KEPT, "0,1\n1,2,3\n", "line 2: there are 3 columns"),
        (KEPT, "id,a,b\n0,1,oops\n1,1,2\n2,1,3\n", "line 2: column 'b' holds 'oops'"),
        (KEPT, "id,a,b\n0,1,2\n1,1,2\n2,1,oops\n", "line 4: column 'b' holds 'oops'"),
        (KEPT, "0\t1 2\n1\t1 2 3\n", "line 2: column 2 holds 3 number(s) here, but 2"),
        (KEPT, "id,a,b\n-,cm,kg\n0,1,2\n", "line 2: the graph has no node '-'"),
        (KEPT, "id,a,b\n", "only the row 'id,a,b'"),
        (KEPT, "0\t1,234.5\n", "thousands"),
        (KEPT, "id,a\n0,3.5\n1,(12.5)\n2,1\n", "line 3: column 'a' holds '(12.5)'"),
        (MAPPED, "id,a\ncy,1\nann,2\nbob,3\n#ml,4\n", "line 5: '#ml,4' could be a comment"),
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


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("0\t0,1,1,0\n1\t1,1,1,1\n2\tNA\n", [[0, 1, 1, 0], [1, 1, 1, 1], [np.nan] * 4]),
        ("id,a,b\n0,True,\n1,false,NA\n2,,2\n", [[1, np.nan], [0, np.nan], [np.nan, 2]]),
        ("id,x,y\n0,1,2\n1,3,4\n2,5,6\n", [[1, 2], [3, 4], [5, 6]]),
        (",0,1\n2,5,6\n0,1,2\n1,3,4\n", [[1, 2], [3, 4], [5, 6]]),
    ],
)
def test_truth_values_gaps_and_vectors_are_features(daemon, table, expected):
    info = daemon.load(KEPT, "--features", daemon.file(table, "x"))
    expect_stored(daemon, info, "x", np.float32(expected))


@pytest.mark.parametrize(
    ("table", "flags", "asks"),
    [
        ("id,f1,f2,label\n0,.5,1,7\n1,1.5,2,8\n2,2.5,3,9\n", "", False),
        ("0 .5 1 7\n1 1.5 2 8\n2 2.5 3 9\n", "", False),
        ("class,f1,node,f2\n7,.5,0,1\n8,1.5,1,2\n9,2.5,2,3\n", "", False),
        ("id,is_bad,balance,day\n0,7,.5,1\n1,8,1.5,2\n2,9,2.5,3\n", "--label is_bad", True),
        (",user,a,b,label\n0,2,2.5,3,9\n1,0,.5,1,7\n2,1,1.5,2,8\n", "--node-id user", True),
        ("a,user,b,label\n2.5,2,3,9\n.5,0,1,7\n1.5,1,2,8\n", "--node-id user", True),
        ("id,t,a,b,y\n0,x,.5,1,7\n1,4,1.5,2,8\n2,4,2.5,3,9\n", "--feature-columns a:b", True),
        ("0,7,.5,1\n1,8,1.5,2\n2,9,2.5,3\n", "--label 2", False),
    ],
)
def test_one_table_gives_features_without_its_ids_or_labels(daemon, table, flags, asks):
    path = daemon.file(table, "nodes")
    both = "--features", path, "--labels", path
    if asks:
        assert flags.split()[0] in daemon.refusal("load", "bad", daemon.file(KEPT), *both)
    info = daemon.load(KEPT, *both, *flags.split())
    expect_stored(daemon, info, "x", np.float32([[0.5, 1], [1.5, 2], [2.5, 3]]))
    expect_stored(daemon, info, "y", np.int64([7, 8, 9]))


def test_a_label_or_a_time_is_no_feature_and_load_names_what_it_leaves_out(daemon):
    table = daemon.file("id,name,bad,a,seen\n0,A,1,2,7\n1,B,0,3,8\n2,C,1,4,9\n", "nodes")
    load = "load", "g", daemon.file(KEPT), "--overwrite", "--features", table, "--node-time", "seen"
    for labels in [], ["--labels", daemon.file("id,bad\n0,1\n1,0\n2,1\n", "y")]:
        notes = daemon.run(*load, *labels or ["--label", "bad"]).stderr
        assert all(f"column '{name}'" in notes for name in ("bad", "seen", "name"))
        info = daemon.json("info", "g")
        expect_stored(daemon, info, "x", np.float32([[2], [3], [4]]))
        expect_stored(daemon, info, "y", np.int64([1, 0, 1]))
        expect_stored(daemon, info, "time", np.int64([7, 8, 9]))
    assert "'bad' holds" in daemon.refusal(*load, "--label", "bad", "--feature-columns", "bad,a")
    assert "no table" in daemon.refusal("load", "bad", daemon.file(KEPT), "--label", "bad")


def test_each_type_names_its_own_columns(daemon):
    users = daemon.file("age,who,bad\n30,ann,1\n40,bob,0\n", "users")
    buys = daemon.file("ann,tea\nbob,tea\n")
    items = daemon.file("what,price\ntea,2.5\n", "items")
    info = daemon.json(
        *("load", "g", "--overwrite", "--relation"),
        f"user:buys:item={buys}",
        *("--features", f"user={users}", "--features", f"item={items}"),
        *("--node-id", "user=who", "--label", "user=bad"),
    )
    shapes = {
        node_type: {name: attr["shape"] for name, attr in each["attrs"].items()}
        for node_type, each in info["node_types"].items()
    }
    assert shapes == {"user": {"x": [2, 1], "y": [2]}, "item": {"x": [1, 1]}}


def test_an_id_that_looks_like_a_comment_keeps_its_label(daemon):
    info = daemon.load("ann,#tag\n", "--labels", daemon.file("# labels\n#tag,7\nann,3\n", "y"))
    expect_stored(daemon, info, "y", np.int64([7, 3]))


def test_cora_takes_its_features_and_labels_from_one_file(daemon):
    cites, content = public_data("cora/cora.cites"), public_data("cora/cora.content.gz")
    info = daemon.json(
        "load", "g", cites, "--overwrite", "--features", content, "--labels", content
    )
    rows = {row[0]: row[1:] for row in np.loadtxt(content, dtype=str)}
    in_order = np.array([rows[node] for node in daemon.json("nodes", "g")])
    expect_stored(daemon, info, "x", in_order[:, :-1].astype(np.float32))
    expect_stored(daemon, info, "y", np.unique(in_order[:, -1], return_inverse=True)[1])
