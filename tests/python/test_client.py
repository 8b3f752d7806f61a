"""Samples, streams and arrays, with NumPy alone."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import TREE, python, random_edges
from harness import wait_until

import hopd

DTYPES = [np.dtype(code).name for code in "?bBhHiIlLefd"]


@pytest.fixture(scope="module")
def tree(client):
    return client.load("tree", TREE, num_nodes=5, splits={"train": [4, 0]})


@pytest.fixture(scope="module")
def graph(client):
    return client.load("random", random_edges(1000, 20_000), features=np.arange(1000.0)[:, None])


def contents(batch):
    return batch.node.tolist(), batch.edge_index.tolist()


def test_importing_needs_only_numpy():
    script = """
        import sys, numpy
        before = set(sys.modules)
        import hopd
        added = {name.split(".")[0] for name in set(sys.modules) - before}
        print(*added - sys.stdlib_module_names - {"numpy"})
    """
    assert python(script).split() == ["hopd"]


def test_importing_first_breaks_no_package_that_needs_a_newer_cxx_library():
    pytest.importorskip("scipy")
    assert python("import hopd, scipy.spatial; print('both')") == "both\n"


def test_a_sample_has_the_fields_of_the_interface(tree):
    batch = tree.sample([0, 0, 1], [-1], edge_ids=True, seed=7)
    assert batch.node.tolist() == [0, 0, 1, 2, 3]
    assert [batch.row.tolist(), batch.col.tolist()] == [[2, 3, 2, 3, 4], [0, 0, 1, 1, 2]]
    assert batch.edge_index.tolist() == [batch.row.tolist(), batch.col.tolist()]
    assert batch.edge.tolist() == [0, 1, 0, 1, 2]
    assert (batch.num_sampled_nodes, batch.num_sampled_edges, batch.seed) == ([3, 2], [5], 7)
    assert tree.sample([0], [1]).edge is None
    assert tree.sample([], [2]).edge_index.numpy().shape == (2, 0)
    assert contents(tree.subgraph([1, 0, 4])) == ([1, 0, 4], [[0], [1]])


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"strategy": "reservoir", "frontier": "all"}, "--strategy reservoir --frontier all"),
        ({"replace": True}, "--replace"),
    ],
)
def test_a_seed_gives_what_hopctl_gives(graph, daemon, options, flags):
    command = "sample random --seeds 5,6 --fanouts 3,2 --seed 18446744073709551615 " + flags
    printed = daemon.json(*command.split())
    batch = graph.sample([5, 6], (3, 2), seed=2**64 - 1, **options)
    assert contents(batch) == (printed["node"], [printed["row"], printed["col"]])


def test_seeds_may_be_any_integers_or_a_mask(tree):
    backwards = np.array([3, 9, 1, 9])[::-1][1::2]
    mask = np.array([0, 1, 0, 1, 0], bool)
    for seeds in (
        [1, 3],
        range(1, 4, 2),
        np.array([1, 3], ">u2"),
        np.uint64([1, 3]),
        backwards,
        mask,
    ):
        assert tree.sample(seeds, []).node.tolist() == [1, 3]
    assert tree.sample(tree.sample([1], [1]).node, []).node.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("kind", "words", "arguments"),
    [
        (TypeError, "seeds holds float64, such as 1.0", {"seeds": [1.0]}),
        (TypeError, "to_index", {"seeds": ["a"]}),
        (IndexError, r"seeds\[1\] is 5", {"seeds": [0, 5]}),
        (IndexError, "is -1", {"seeds": [-1]}),
        (IndexError, str(2**70), {"seeds": [2**70]}),
        (IndexError, str(2**63), {"seeds": np.uint64([2**63])}),
        (ValueError, r"shape \[1, 1\]", {"seeds": [[0]]}),
        (ValueError, "mask of the shape", {"seeds": [True, False]}),
        (TypeError, "seed is 1.5", {"seed": 1.5}),
        (ValueError, "seed is -1", {"seed": -1}),
        (ValueError, f"seed is {2**64}", {"seed": 2**64}),
        (TypeError, "fanouts is 2", {"fanouts": 2}),
        (TypeError, r"fanouts\[1\] is 2.0", {"fanouts": [1, 2.0]}),
        (ValueError, r"fanouts\[0\] is -2", {"fanouts": [-2]}),
        (ValueError, "'uniform', 'reservoir'", {"strategy": "best"}),
        (TypeError, "no argument 'fanout'", {"fanout": 2}),
        (ValueError, "needs weights.*weight=", {"strategy": "weighted"}),
        (ValueError, "replace", {"strategy": "first", "replace": True}),
        (ValueError, "'cpu', 'cuda'", {"device": "tpu"}),
        (ValueError, "CPU", {"device": "cuda:99"}),
        (ValueError, "no node or edge attribute 'x'", {"attrs": "x"}),
    ],
)
def test_a_bad_argument_is_named_in_an_ordinary_exception(tree, kind, words, arguments):
    for call in tree.sample, lambda **given: next(tree.stream(**given)):
        with pytest.raises(kind, match=words) as raised:
            call(**{"seeds": [0], "fanouts": [1]} | arguments)
        assert isinstance(raised.value, hopd.Error)


def test_errors_have_codes_and_name_python_arguments(client, tree):
    with pytest.raises(KeyError, match=r"^there is no graph 'absent'") as raised:
        client.graph("absent")
    assert pickle.loads(pickle.dumps(raised.value)).code == "graph_not_found"
    with pytest.raises(ValueError, match="overwrite=True"):
        client.load("tree", TREE)
    with pytest.raises(ValueError, match="'a --src b'"):
        client.graph("a --src b")
    with pytest.raises(ConnectionError, match="runtime_dir="):
        hopd.connect("/nonexistent/hopd")


@pytest.mark.parametrize("dtype", DTYPES)
def test_attributes_keep_their_type_and_shape(client, dtype):
    nodes = np.arange(30).reshape(5, 2, 3).astype(dtype)
    edges = np.array([0, 1, 100]).astype(dtype)
    graph = client.load(
        "t", TREE, num_nodes=5, node_attrs={"a": nodes}, edge_attrs={"a": edges}, temporary=True
    )
    assert graph.node_attrs == {"a": (dtype, (5, 2, 3))}
    batch = graph.sample([1, 0], [-1], attrs=["a"])
    for found, expected in [
        (np.asarray(batch.node_attrs["a"]), nodes[[1, 0, 3, 2]]),
        (np.from_dlpack(batch.edge_attrs["a"]), edges[[2, 0, 1]]),
        (graph.node_attr("a"), nodes),
        (graph.edge_attr("a"), edges),
    ]:
        np.testing.assert_array_equal(found, expected, strict=True)


def test_arrays_are_views_that_outlive_everything_else(new_daemon):
    daemon = new_daemon().start()
    graph = hopd.connect(daemon.runtime_dir).load("g", TREE)
    batch = graph.sample([0], [-1])
    written, taken, csc = np.asarray(batch.node), np.from_dlpack(batch.node), graph.csc()
    copied = np.array(batch.node), pickle.loads(pickle.dumps(batch.node))
    daemon.stop()
    del graph, batch
    gc.collect()
    written[0] = 9
    assert (taken.tolist(), [each[0] for each in copied]) == ([9, 1, 2], [0, 0])
    assert (csc.offsets.tolist(), csc.sources.tolist()) == ([0, 2, 3, 3, 3], [1, 2, 3])
    with pytest.raises(ValueError, match="read-only"):
        csc.sources[0] = 0


def test_memory_returns_whether_or_not_a_capsule_is_used(new_daemon):
    daemon = new_daemon().start("memory.client_results = 8_000_000")
    graph = hopd.connect(daemon.runtime_dir).load("g", TREE)
    seeds = np.zeros(200_000, int)
    for _ in range(10):
        graph.sample(seeds, []).node.__dlpack__()
        graph.sample(seeds, []).node.__dlpack__(max_version=(1, 0))
        np.from_dlpack(graph.sample(seeds, []).node)
    with pytest.raises(MemoryError, match="Let earlier batches go"):
        [np.from_dlpack(graph.sample(seeds, []).node) for _ in range(10)]


def test_a_batch_without_edges_keeps_its_place_in_a_stream(tree):
    stream = tree.stream([0, 4, 1], [2], batch_size=1)
    assert (len(stream), [len(batch.row) for batch in stream]) == (3, [2, 0, 1])


def test_a_stream_resumes_from_the_seed_that_it_chose(graph):
    options = {"seeds": range(10, 110), "fanouts": [3, 3], "batch_size": 16, "shuffle": True}
    stream = graph.stream(**options, epoch=2)
    whole = [contents(batch) for batch in stream]
    assert whole[1][0][:16] == (stream.order[16:32] + 10).tolist()
    rest = graph.stream(**options, epoch=2, seed=stream.seed, first_batch=3)
    assert [contents(batch) for batch in rest] == whole[3:]


def test_threads_may_share_a_graph_and_even_a_stream(graph):
    def epoch():
        return graph.stream(range(1000), [3, 3], batch_size=5, seed=1)

    expected = [contents(batch) for batch in epoch()]
    shared = epoch()
    with ThreadPoolExecutor(4) as pool:
        own = pool.map(lambda _: [contents(batch) for batch in epoch()], range(4))
        parts = pool.map(lambda _: [contents(batch) for batch in shared], range(4))
    assert list(own) == [expected] * 4
    assert sorted(batch for part in parts for batch in part) == expected


def test_the_client_lists_describes_and_drops(client, daemon, tree):
    assert tree.info() == daemon.json("info", "tree")
    assert (client.status()["device"], client.rank, client.num_ranks) == ("cpu", 0, 1)
    assert (client.serves("cpu"), client.serves("cuda:0")) == (True, False)
    assert (tree.splits, tree.split("train").tolist()) == (("train",), [4, 0])
    assert (tree.owner(4), tree.nodes_on(0).tolist()) == (0, [0, 1, 2, 3, 4])
    client.load("passing", TREE)
    assert "passing" in client.list()
    client.drop("passing")
    assert "passing" not in client.list()


def test_a_pickled_handle_keeps_its_version(client):
    old = client.load("changing", TREE)
    pickled = pickle.dumps(old)
    client.load("changing", TREE[:, :1], overwrite=True)
    assert pickle.loads(pickled).num_edges == 3
    del old

    def is_gone():
        try:
            pickle.loads(pickled)
        except hopd.GraphNotFoundError as error:
            return error.code == "graph_gone"

    wait_until(is_gone)
