"""Times, weights, trees, subgraph types and links, against PyG's own loaders."""

import graphs
import numpy as np
import pytest
from harness import public_data

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from torch_geometric.data import Data  # noqa: E402

import hopd.pyg  # noqa: E402

needs_peer = pytest.mark.skipif(not pyg.typing.WITH_PYG_LIB, reason="no pyg-lib to compare with")
pytestmark = pytest.mark.usefixtures("client")

POSITIONS = {"edge_label_index", "src_index", "dst_pos_index", "dst_neg_index"}


def timed(edges, times):
    edges = torch.from_numpy(edges.astype(np.int64).copy())
    nodes = int(edges.max()) + 1
    born = torch.randperm(nodes, generator=torch.Generator().manual_seed(0))
    return Data(born[:, None].float(), edges, edge_time=torch.from_numpy(times.copy()), time=born)


def generated():
    return timed(graphs.random_edges(300, 3000), np.random.default_rng(0).permutation(3000))


def bitcoin():
    rows = np.loadtxt(public_data("bitcoin-otc/soc-sign-bitcoinotc.csv.gz"), delimiter=",")
    return timed(rows[:, :2].T, np.round(rows[:, 3] * 1e6).astype(np.int64))


def infectious():
    path = public_data("konect-infectious/out.sociopatterns-infectious")
    rows = np.loadtxt(path, np.int64, comments="%")
    return timed(rows[:, :2].T, rows[:, 3])


def in_order(batch):
    """Every field, with nodes named by tree and id, and nodes and edges sorted."""
    trees = batch.batch if "batch" in batch else 0
    names = trees * 2**32 + batch.n_id
    ends = names[batch.edge_index]
    nodes = torch.from_numpy(np.lexsort([names]))
    edges = torch.from_numpy(np.lexsort([batch.e_id, *ends]))
    fields = batch.to_dict() | {"edge_index": ends[:, edges]}
    fields |= {name: batch[name][nodes] for name in ("x", "time", "n_id", "batch") if name in batch}
    fields |= {name: batch[name][edges] for name in ("edge_time", "e_id") if name in batch}
    return fields | {name: names[batch[name]] for name in POSITIONS if name in batch}


def assert_as_pygs(kind, data, *arguments, but=(), stored=None, **options):
    theirs = list(getattr(pyg.loader, kind)(data, *arguments, **options))
    assert sum(batch.num_edges for batch in theirs) > 0
    for source in [data] if stored is None else [data, stored]:
        for pair in zip(
            getattr(hopd.pyg, kind)(source, *arguments, **options), theirs, strict=True
        ):
            fields = (
                {name: value for name, value in in_order(each).items() if name not in but}
                for each in pair
            )
            torch.testing.assert_close(*fields, rtol=0, atol=0)


@needs_peer
@pytest.mark.parametrize("dataset", [generated, bitcoin, infectious])
def test_temporal_batches_equal_pygs(client, dataset):
    data = dataset()
    some = torch.arange(0, data.num_edges, data.num_edges // 60)
    links, times = data.edge_index[:, some], data.edge_time[some]
    options = {"time_attr": "edge_time", "batch_size": 25}
    options["stored"] = client.load("g", data, time="edge_time", temporary=True)
    assert_as_pygs("NeighborLoader", data, [-1, -1], links[1], times, **options)
    assert_as_pygs("LinkNeighborLoader", data, [-1], links, None, times, **options)
    # PyG leaves open which of two edges at one time is the later.
    if (
        len(set(zip(data.edge_index[1].tolist(), data.edge_time.tolist(), strict=True)))
        == data.num_edges
    ):
        assert_as_pygs(
            "NeighborLoader", data, [3, 2], links[1], times, temporal_strategy="last", **options
        )
    options |= {"time_attr": "time", "stored": client.load("g", data, time="time", temporary=True)}
    assert_as_pygs("NeighborLoader", data, [-1, -1], links[1], **options)


@needs_peer
@pytest.mark.filterwarnings("ignore:Using 'NeighborSampler' without")
def test_trees_and_subgraph_types_equal_pygs():
    data = generated()
    given = "NeighborLoader", data, [-1, -1], torch.arange(20)
    assert_as_pygs(*given, disjoint=True, batch_size=8)
    assert_as_pygs(*given, subgraph_type="induced", batch_size=8)
    # It also leaves open whose id a merged edge keeps.
    assert_as_pygs(*given, subgraph_type="bidirectional", batch_size=8, but=["e_id", "edge_time"])
    for batch in hopd.pyg.NeighborLoader(*given[1:], subgraph_type="bidirectional", batch_size=8):
        assert torch.equal(batch.edge_time, data.edge_time[batch.e_id])
        ends = batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id]
        assert torch.equal(*(each.sort(0).values for each in ends))


@needs_peer
@pytest.mark.parametrize("disjoint", [False, True])
def test_links_equal_pygs(client, disjoint):
    data = generated()
    options = {"disjoint": disjoint, "stored": client.load("g", data, temporary=True)}
    assert_as_pygs("LinkNeighborLoader", data, [-1], batch_size=1000, **options)
    links, labels = data.edge_index[:, :30].flip(0), torch.arange(30)
    assert_as_pygs("LinkNeighborLoader", data, [-1, -1], links, labels, batch_size=8, **options)


@needs_peer
@pytest.mark.parametrize(
    "options",
    [
        {"neg_sampling_ratio": 1.5},
        {"neg_sampling": "binary", "edge_label": torch.arange(30) % 3},
        {"neg_sampling": {"mode": "binary", "amount": 0.4}, "time_attr": "edge_time"},
        {"neg_sampling": "triplet"},
        {"neg_sampling": {"mode": "triplet", "amount": 3}, "time_attr": "edge_time"},
    ],
)
def test_negatives_come_in_pygs_fields(options):
    data = generated()
    if "time_attr" in options:
        options = options | {"edge_label_time": data.edge_time[:30]}
    loaders = (
        each.LinkNeighborLoader(data, [0], data.edge_index[:, :30], batch_size=8, **options)
        for each in (hopd.pyg, pyg.loader)
    )
    for ours, theirs in zip(*loaders, strict=True):
        assert set(ours.keys()) == set(theirs.keys())
        # Which nodes are negatives is random. Where trees are apart, their positions are not.
        random = {"x", "time", "n_id"} | (
            set() if "batch" in ours else {"num_sampled_nodes"} | POSITIONS
        )
        for name in set(ours.keys()) - random:
            torch.testing.assert_close(ours[name], theirs[name], msg=name)
        positives = len(ours.input_id)
        for name in POSITIONS & set(ours.keys()):
            assert ours[name].shape == theirs[name].shape
            if name != "dst_neg_index":
                assert torch.equal(
                    *(each.n_id[each[name]][..., :positives] for each in (ours, theirs))
                )


@pytest.mark.parametrize("mode", ["binary", "triplet"])
def test_negatives_exist_at_their_links_time(client, mode):
    data = Data(
        edge_index=torch.from_numpy(graphs.random_edges(1000, 3000)),
        time=torch.arange(1000),
        num_nodes=1000,
    )
    links, times = torch.zeros(2, 3000, dtype=torch.long), torch.tensor([100, 400]).repeat(1500)
    options = {"time_attr": "time", "neg_sampling": mode, "batch_size": 3000, "seed": 1}
    for source in data, client.load("g", data, time="time", temporary=True):
        [batch] = hopd.pyg.LinkNeighborLoader(source, [2], links, None, times, **options)
        assert (batch.time <= times[batch.batch]).all()
        negatives = batch.dst_neg_index if mode == "triplet" else batch.edge_label_index[:, 3000:]
        assert batch.n_id[negatives][..., ::2].unique().tolist() == list(range(101))


def test_negatives_follow_their_weights_as_the_script_changes_them():
    weights = torch.zeros(300).index_fill(0, torch.tensor(7), 1)
    negatives = {"mode": "triplet", "dst_weight": weights}
    for i, batch in enumerate(
        hopd.pyg.LinkNeighborLoader(generated(), [2], neg_sampling=negatives, batch_size=300)
    ):
        assert batch.n_id[batch.dst_neg_index].unique().tolist() == [7 + i // 3]
        if i % 3 == 2:
            weights.numpy()[:] = weights.roll(1)


def test_an_induced_subgraph_may_have_a_seed_twice():
    data = Data(edge_index=torch.from_numpy(graphs.TREE), num_nodes=5)
    [batch] = hopd.pyg.NeighborLoader(data, [-1], [1, 0, 1], subgraph_type="induced", batch_size=3)
    assert (batch.n_id.tolist(), batch.edge_index.tolist()) == (
        [1, 0, 1, 3, 2],
        [[3, 0, 4, 3], [0, 1, 1, 2]],
    )


def test_disjoint_batches_know_their_seeds():
    data = Data(edge_index=torch.tensor([[2, 2], [0, 1]]), num_nodes=3)
    (batch,) = hopd.pyg.NeighborLoader(data, [1], [1, 0], disjoint=True, batch_size=2)
    assert (batch.n_id.tolist(), batch.edge_index.tolist()) == ([1, 0, 2, 2], [[2, 3], [0, 1]])
    assert batch.batch.tolist() == [0, 1, 0, 1]


def test_weights_decide_the_draws():
    data = Data(
        edge_index=torch.tensor([[1, 2, 3], [0, 0, 0]]),
        num_nodes=4,
        edge_weight=torch.tensor([0, 1, 3.0]),
    )
    (batch,) = hopd.pyg.NeighborLoader(
        data, [1], [0] * 60_000, weight_attr="edge_weight", batch_size=60_000, attrs=[], seed=0
    )
    assert (batch.e_id.bincount() / 60_000).tolist() == pytest.approx([0, 0.25, 0.75], abs=0.01)


def test_links_may_be_kept_out_and_negatives_checked():
    data = generated()
    edges = {*map(tuple, data.edge_index.T.tolist())}
    options = {"neg_sampling": "binary", "check_negatives": True, "exclude": "reverse"}
    for batch in hopd.pyg.LinkNeighborLoader(
        data, [-1, 5], batch_size=500, shuffle=True, **options
    ):
        links = [*map(tuple, batch.n_id[batch.edge_label_index].T.tolist())]
        sampled = {*map(tuple, batch.n_id[batch.edge_index].T.tolist())}
        assert [link in edges for link in links] == (batch.edge_label == 1).tolist()
        assert sampled
        assert not sampled & {each for link in links[:500] for each in (link, link[::-1])}


@pytest.mark.parametrize(
    ("kind", "words", "options"),
    [
        ("", "Give input_time", {"time_attr": "edge_time"}),
        ("", "Name them with time_attr", {"input_time": torch.zeros(300)}),
        ("", "2 times for 300 seed", {"time_attr": "time", "input_time": [1, 2]}),
        ("", "attribute 'age'", {"time_attr": "age"}),
        ("", "no edge attribute 'time'", {"weight_attr": "time"}),
        ("", "each choose the draws", {"weight_attr": "edge_time", "strategy": "labor"}),
        ("", "replace", {"time_attr": "time", "temporal_strategy": "last", "replace": True}),
        ("", "no known unit", {"time_attr": "time", "input_time": np.zeros(300, "M8[s]")}),
        ("", "cannot be disjoint", {"disjoint": True, "subgraph_type": "induced"}),
        ("", "subgraph_type is 'all'", {"subgraph_type": "all"}),
        ("Link", "Give both", {"time_attr": "time"}),
        ("Link", r"shape \[3\]", {"edge_label_index": [0, 1, 2]}),
        ("Link", r"targets\[0\] is 300", {"edge_label_index": [[0], [300]]}),
        ("Link", "2 rows for 3000", {"edge_label": [0, 1]}),
        ("Link", "Leave out edge_label", {"edge_label": [0], "neg_sampling": "triplet"}),
        ("Link", "3 weights", {"neg_sampling": {"mode": "binary", "dst_weight": torch.ones(3)}}),
        ("Link", "about negatives", {"check_negatives": True}),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(kind, words, options):
    with pytest.raises(hopd.ArgumentError, match=words):
        getattr(hopd.pyg, f"{kind}NeighborLoader")(generated(), [2], **options)


def test_a_stored_graph_must_have_the_times_that_are_named(client):
    with pytest.raises(ValueError, match="Load it with time='time'"):
        hopd.pyg.NeighborLoader(
            client.load("g", generated(), temporary=True), [2], time_attr="time"
        )
