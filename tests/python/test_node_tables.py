"""Which nodes a graph has: those of its edges and of its tables, and no holes."""

import io

import numpy as np
import pandas as pd
import pytest
from graphs import edges_of, named_edges

import hopd

RING = "50 53\n53 57\n57 60\n60 50\n"
USED = [50, 53, 57, 60]


@pytest.fixture(params=["file", "frame"])
def table(request, saved):
    """From CSV with a header."""
    if request.param == "frame":
        return lambda text, _="": pd.read_csv(io.StringIO(text))
    return saved


def test_a_table_gives_its_nodes_their_order_and_they_need_no_edges(load, table):
    graph = load(
        "ann,bob\nbob,cy\n",
        features=table("user,age\ndee,4\ncy,3\nann,1\nbob,2\n", "x"),
        labels=table("user,label\nbob,7\ndee,9\n", "y"),
        splits={"train": table("id\ndee\nann\n", "train")},
    )
    assert graph.to_ids(graph.nodes()) == ["dee", "cy", "ann", "bob"]
    assert named_edges(graph) == [("ann", "bob"), ("bob", "cy")]
    assert graph.node_attr("x").tolist() == [[4], [3], [1], [2]]
    assert graph.node_attr("y").tolist() == [9, -1, -1, 7]
    assert graph.split("train").tolist() == [0, 2]


@pytest.mark.parametrize(
    "text",
    [
        "dee,4\nann,1\nbob,2\n",
        "dee,[4]\nann,[1]\nbob,[2]\n",
        "People, 2020\nid,age\ndee,4\nann,1\nbob,2\n",
        "who,age\ndee,4\nann,1\nbob,2\n",
        "who,town,age\ndee,Ulm,4\nann,Hof,1\nbob,Hof,2\n",
    ],
)
def test_a_first_row_without_edges_is_no_header_or_title(load, saved, text):
    graph = load("ann,bob\n", features=saved(text))
    assert graph.to_ids(graph.nodes()) == ["dee", "ann", "bob"]
    assert graph.node_attr("x").tolist() == [[4], [1], [2]]


def test_a_first_row_of_words_is_asked_about_if_its_label_recurs(load, saved):
    graph = load("ann,bob\n", labels=saved("who,team\ndee,red\nann,blue\n"))
    assert graph.to_ids(graph.nodes()) == ["dee", "ann", "bob"]
    path = saved("who,bot\nann,bot\nbob,human\n")
    with pytest.raises(hopd.Error, match="node_id= 'who'"):
        load("ann,bob\n", labels=path)
    assert load("ann,bob\n", labels=path, node_id="who").node_attr("y").tolist() == [0, 1]


@pytest.mark.parametrize(
    ("edges", "ids", "mapped", "num_nodes", "unused"),
    [
        ("1 2\n2 3\n", [3, 1, 2], False, 4, 1),
        ("1 2\n", [5, 0, 2, 1], False, 6, 2),
        ("1 2\n", [2, 1000, 1], True, 3, 0),
        ("1 2\n", [2, -1, 1], True, 3, 0),
        ("40 0\n", [*range(40, -1, -1)], False, 41, 0),
        ("", [1, 0], False, 2, 0),
        ("", ["b", "a"], True, 2, 0),
    ],
)
def test_ids_are_kept_or_mapped_by_all_the_files(
    load, table, edges, ids, mapped, num_nodes, unused
):
    rows = "".join(f"{each},{place + 0.5}\n" for place, each in enumerate(ids))
    graph = load(edges, features=table("id,a\n" + rows))
    assert (graph.mapped_ids, graph.num_nodes, graph.unused_ids) == (mapped, num_nodes, unused)
    assert graph.node_attr("x")[graph.to_index(ids), 0].tolist() == [
        n + 0.5 for n in range(len(ids))
    ]
    assert [f"{s} {t}" for s, t in named_edges(graph)] == edges.splitlines()
    assert not mapped or graph.to_index(ids).tolist() == list(range(len(ids)))


def test_each_type_is_numbered_by_its_own_table(load, saved, table):
    edges = {"user:buys:item": "ann,tea\nbob,rum\n", "user:knows:user": "ann,bob\n"}
    graph = load(
        {name: saved(text, name) for name, text in edges.items()},
        header=False,
        features={"user": table("id,a\ncy,3\nbob,2\nann,1\n")},
    )
    assert graph.to_ids(graph.nodes("user"), "user") == ["cy", "bob", "ann"]
    assert (edges_of(graph, "buys"), edges_of(graph, "knows")) == ([(2, 0), (1, 1)], [(2, 1)])


def test_a_guessed_column_that_would_add_nodes_is_asked_about(load, table):
    labels = table("age,user,label\n1,0,7\n40,1,8\n50,2,9\n")
    with pytest.raises(hopd.Error, match="node_id="):
        load("0 1\n1 2\n", labels=labels)
    assert load("0 1\n1 2\n", labels=labels, node_id="user").node_attr("y").tolist() == [7, 8, 9]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dee,red\nann,blue\nbob,green\n", "'dee,red' is taken for a header"),
        ("id,label\nann,Red\nbob,red\n", "'Red' and 'red' are two classes"),
        ("land,2019\nann,1\nbob,2\n", "'land,2019' is taken for a node"),
    ],
)
def test_what_could_be_meant_otherwise_is_warned_of(load, saved, caplog, text, words):
    load("ann,bob\n", labels=saved(text))
    assert words in caplog.text


@pytest.mark.parametrize(
    "kind", ["frame", "parquet", "counted", "series", "categories", "polars", "text"]
)
def test_labels_join_by_id_and_keep_their_gaps(load, tmp_path, kind):
    labels = pd.DataFrame(
        {"rank": pd.array([2, 0, None], "Int64")}, index=pd.Index([2, 0, 1], name="user")
    )
    if kind == "counted":
        labels = labels.sort_index().set_axis(pd.RangeIndex(3, name="user"))
    elif kind in ("categories", "text"):
        labels["rank"] = pd.Categorical(["2", "0", None if kind == "categories" else "NA"])
    if kind == "series":
        labels = labels["rank"]
    elif kind == "polars":
        labels = pytest.importorskip("polars").from_pandas(labels, include_index=True)
    elif kind != "frame":
        labels.to_parquet(tmp_path / "y")
        labels = tmp_path / "y"
    found = load("0 1\n1 2\n", labels=labels).node_attr("y")
    assert (found.dtype, found.tolist()) == (np.int64, [0, -1, 2])


@pytest.mark.parametrize("cells", [(10, "?", 2), (1.5, "none yet", 2)])
def test_a_word_among_numeric_labels_is_refused(load, table, cells):
    rows = "".join(f"{node},{cell}\n" for node, cell in enumerate(cells))
    with pytest.raises(hopd.Error, match="among numbers"):
        load("0 1\n1 2\n", labels=table("id,label\n" + rows))


def test_a_label_may_be_a_vector(load, saved):
    graph = load("0 1\n", labels=saved('id,label\n1,"[0,1,1]"\n0,"[1,0,0]"\n'))
    assert graph.node_attr("y").tolist() == [[1, 0, 0], [0, 1, 1]]


def test_another_attribute_keeps_its_integers_and_truth_values(load, table):
    counts, mask = table("id,k\n1,16777217\n0,3\n", "k"), table("id,m\n1,True\n0,False\n", "m")
    graph = load("0 1\n", node_attrs={"k": counts, "train_mask": mask})
    assert (graph.node_attr("k").tolist(), graph.split("train").tolist()) == ([3, 16777217], [1])


def test_a_split_may_be_a_set_or_a_mask_by_id(load):
    mask = pd.Series([True, False], index=pd.Index(["bob", "ann"], name="id"))
    graph = load("ann,bob\n", splits={"a": {"bob"}, "b": mask})
    assert graph.split("a").tolist() == graph.split("b").tolist() == [1]


def test_a_stated_count_takes_no_more_nodes(load, table):
    features = table("id,a\n0,1\n1,1\n2,1\n")
    with pytest.raises(hopd.Error, match=r"no node '2'.*num_nodes="):
        load("0 1\n", features=features, num_nodes=2)
    assert load(np.array([[0], [1]]), features=features).num_nodes == 3


def test_a_table_may_be_in_parts(load, saved, tmp_path):
    saved("id,a\n1,6\n", "x/part-0")
    saved("id,a\n0,5\n", "x/part-1")
    for features in tmp_path / "x", tmp_path / "x" / "part-*":
        assert load("0 1\n", features=features).node_attr("x").tolist() == [[5], [6]]


def test_words_are_left_out_of_the_features_by_name(load, table, caplog):
    graph = load("0 1\n", features=table("id,town,a\n0,Ulm,5\n1,Hof,6\n"))
    assert graph.node_attr("x").tolist() == [[5], [6]]
    assert "left out" in caplog.text
    assert "'town'" in caplog.text


@pytest.mark.parametrize(
    "text",
    ["2\n0\n", "user\r\n2\r\n\r\n0", ",0\n0,2\n1,0\n", 'Seeds;\nid;label\n"2";a\n0.0;b\n'],
)
def test_a_split_is_read_like_any_table(load, saved, text):
    assert load("0 1\n1 2\n", splits={"a": saved(text)}).split("a").tolist() == [2, 0]


def test_a_split_whose_rows_may_belong_to_others_is_refused(load, table):
    with pytest.raises(hopd.Error, match="one id a line"):
        load("0 1\n", splits={"train": table("id,split\n0,train\n1,test\n")})


def test_holes_are_counted_and_are_no_nodes(load, caplog):
    graph = load(RING)
    assert (graph.num_nodes, graph.unused_ids, graph.info()["unused_ids"]) == (61, 57, 57)
    assert graph.nodes().tolist() == graph.nodes_on(0).tolist() == USED
    assert "57 unused id(s)" in caplog.text
    assert graph.to_index([53, 54, "x", 61], strict=False).tolist() == [53, -1, -1, -1]


def test_counts_and_arrays_leave_no_holes(load):
    edges = np.loadtxt(io.StringIO(RING), np.int64)
    assert load(edges).unused_ids == 0
    assert load(RING, num_nodes=61).unused_ids == 0
    assert load(RING, features=np.ones((61, 1))).unused_ids == 0
    assert load(pd.DataFrame(edges)).unused_ids == 57


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("weights", [None, np.ones(61)])
def test_a_hole_is_never_a_negative(load, saved, timed, weights):
    times = saved("".join(f"{node} -1\n" for node in USED))
    graph = load(RING, **({"node_attrs": {"t": times}, "time": "t"} if timed else {}))
    options = {"seed_times": [5], "disjoint": True} if timed else {}
    batch = graph.sample_links(
        [50], [53], [0], negatives="binary", amount=200, target_weights=weights, seed=1, **options
    )
    assert set(np.asarray(batch.node).tolist()) == set(USED)


def test_a_hole_is_never_a_default_seed(load):
    loaders = pytest.importorskip("hopd.pyg")
    (batch,) = loaders.NeighborLoader(load(RING), [1], batch_size=100)
    assert batch.n_id.tolist() == batch.input_id.tolist() == USED


def test_holes_outlast_a_restart_and_an_export(new_daemon, tmp_path):
    daemon = new_daemon().start()
    daemon.load(RING)
    daemon.stop()
    daemon.start().json("export", "g", tmp_path)
    client = hopd.connect(daemon.runtime_dir)
    assert client.graph("g").nodes().tolist() == USED
    assert client.load("again", tmp_path).nodes().tolist() == USED


def test_to_index_takes_one_id_and_may_pass_over_unknown_ones(load):
    graph = load("ann,7\n7,cy\n")
    assert [graph.to_index(each).tolist() for each in ("cy", 7, np.int64(7), [7])] == [2, 1, 1, [1]]
    assert graph.to_index("dee", strict=False) == -1
    with pytest.raises(hopd.Error, match="'dee'"):
        graph.to_index("dee")
