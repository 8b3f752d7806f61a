"""hopd.torch, against PyG's models on hopd.pyg's batches."""

import numpy as np
import pytest

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from blocks import (  # noqa: E402, F401
    CLASSES,
    FEATURES,
    NODES,
    SEEDS,
    assert_alike,
    both_loaders,
    data_fixture,
    device_fixture,
    edges_with_hubs,
    graph_fixture,
    served_fixture,
)
from torch import nn  # noqa: E402
from torch.testing import assert_close  # noqa: E402

from hopd.pyg import LinkNeighborLoader  # noqa: E402
from hopd.torch import (  # noqa: E402
    BlockLoader,
    GINConv,
    GraphSAGE,
    LinkBlockLoader,
    SAGEConv,
    aggregate,
    infer,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*can be accelerated via the .torch-scatter")

BUYS, SUITS, FOLLOWS = (
    ("user", "buys", "item"),
    ("item", "suits", "user"),
    ("user", "follows", "user"),
)


@pytest.fixture
def market(served):
    data = pyg.data.HeteroData()
    data["user"].x, data["item"].x = torch.randn(200, 6), torch.randn(90, 8)
    data["user"].y = torch.randint(CLASSES, (200,))
    for key in BUYS, SUITS, FOLLOWS:
        data[key].edge_index = edges_with_hubs(data[key[0]].num_nodes, data[key[2]].num_nodes, 700)
    return data, served.load("market", data, temporary=True)


def twins(device, *arguments, **options):
    theirs = pyg.nn.GraphSAGE(*arguments, **options).to(device)
    ours = GraphSAGE(*arguments, **options).to(device)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("in_daemon", [False, True])
@pytest.mark.parametrize("aggr", ["mean", "sum", "max"])
def test_outputs_and_gradients_are_pygs(graph, device, aggr, in_daemon, pad):
    ours, theirs = twins(device, FEATURES, 16, 3, CLASSES, aggr=aggr)
    for batch, listed in both_loaders(
        graph, device, {"aggregate": aggr if in_daemon else None, "pad": pad}
    ):
        seeds = listed.batch_size
        assert (batch.batch_size, batch.y.tolist()) == (seeds, listed.y[:seeds].tolist())
        assert batch.input_id.tolist() == listed.input_id.tolist()
        assert_alike(ours, ours(batch), theirs, theirs(listed.x, listed.edge_index)[:seeds])


@pytest.mark.parametrize(
    "drawing",
    [
        {"weight_attr": "weight"},
        {"replace": True},
        {"disjoint": True},
        {"strategy": "labor"},
        {
            "time_attr": "time",
            "input_time": torch.full_like(SEEDS, 60),
            "temporal_strategy": "last",
        },
        {"fanouts": [-1, 0, 70], "rank": 1, "world_size": 2},
    ],
    ids=lambda each: next(iter(each)),
)
def test_every_way_to_draw_gives_pygs_output(graph, device, drawing):
    ours, theirs = twins(device, FEATURES, 16, 3)
    for batch, listed in both_loaders(graph, device, {"aggregate": "mean", "pad": True}, **drawing):
        assert_alike(
            ours, ours(batch), theirs, theirs(listed.x, listed.edge_index)[: listed.batch_size]
        )


@pytest.mark.parametrize(
    "options",
    [
        {"act": "leaky_relu", "act_kwargs": {"negative_slope": 0.2}},
        {"norm": "layer_norm", "norm_kwargs": {"mode": "node"}, "act_first": True},
        {"jk": "cat"},
        {"jk": "max", "act": None},
        {"normalize": True, "bias": False},
        {"root_weight": False},
        {"project": True},
    ],
    ids=str,
)
def test_the_models_arguments_are_pygs(graph, data, device, options):
    ours, theirs = twins(device, FEATURES, 16, 3, CLASSES, **options)
    own = {"aggregate": None if "project" in options else "mean", "pad": True}
    batch, listed = next(both_loaders(graph, device, own))
    assert_alike(ours, ours(batch), theirs, theirs(listed.x, listed.edge_index)[:32])
    expected = theirs(data.x.to(device), data.edge_index.to(device))
    assert_close(infer(ours, graph), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_narrow_features_are_rounded_once_and_train_float32_weights(graph, device, dtype):
    ours, theirs = twins(device, FEATURES, 16, 3, CLASSES)
    wide, listed = next(both_loaders(graph, device, {"aggregate": "mean"}))
    batch, _ = next(both_loaders(graph, device, {"aggregate": "mean", "dtype": dtype}))
    assert torch.equal(batch.x, wide.x.to(dtype))
    assert torch.equal(batch.aggregated, wide.aggregated.to(dtype))
    assert_alike(ours, ours(batch), theirs, theirs(listed.x, listed.edge_index)[:32], 0.1)


def test_a_batch_of_many_rows_has_pygs_gradients_in_bfloat16(served, device):
    data = pyg.data.Data(torch.randn(12_000, 8), torch.randint(12_000, (2, 200_000)))
    graph = served.load("tall", data, temporary=True)
    ours, theirs = twins(device, 8, 8, 2, act="tanh")
    own = {"aggregate": "mean", "dtype": torch.bfloat16}
    batch, listed = next(both_loaders(graph, device, own, [20, 2], None, batch_size=9000))
    assert_alike(ours, ours(batch), theirs, theirs(listed.x, listed.edge_index)[:9000], 0.05)


@pytest.mark.parametrize("own", [{}, {"aggregate": "mean", "pad": True}], ids=str)
def test_a_typed_model_is_pygs_to_hetero(market, device, own):
    data, graph = market
    theirs = pyg.nn.to_hetero(pyg.nn.GraphSAGE(-1, 16, 2, CLASSES), data.metadata()).to(device)
    everything = theirs(
        *(
            {key: each.to(device) for key, each in part.items()}
            for part in (data.x_dict, data.edge_index_dict)
        )
    )
    ours = GraphSAGE(-1, 16, 2, CLASSES, metadata=data.metadata()).to(device)
    ours.load_state_dict(theirs.state_dict())
    for batch, listed in both_loaders(graph, device, own, [3, 3], ("user", SEEDS % 200)):
        seeds = listed["user"].batch_size
        assert batch.y.tolist() == listed["user"].y[:seeds].tolist()
        assert_alike(
            ours, ours(batch), theirs, theirs(listed.x_dict, listed.edge_index_dict)["user"][:seeds]
        )
    for gpu_bytes in None, 1 << 15:
        assert_close(
            infer(ours, graph, gpu_bytes=gpu_bytes),
            everything,
            rtol=1e-4,
            atol=1e-4,
            check_device=False,
        )


@pytest.mark.parametrize("pad", [False, True])
def test_links_get_pygs_scores(graph, data, device, pad):
    ours, theirs = twins(device, FEATURES, 16, 2)
    shared = {
        "edge_label_index": data.edge_index[:, :100],
        "edge_label": torch.arange(100) % 3,
        "neg_sampling_ratio": 2,
        "exclude": "reverse",
        "batch_size": 40,
        "seed": 1,
        "device": device,
    }
    blocks = LinkBlockLoader(graph, [3, 3], aggregate="mean", pad=pad, **shared)
    for batch, listed in zip(blocks, LinkNeighborLoader(graph, [3, 3], **shared), strict=True):
        assert batch.edge_label.tolist() == listed.edge_label.tolist()
        expected = theirs(listed.x, listed.edge_index)[listed.edge_label_index]
        assert_alike(ours, ours(batch)[batch.edge_label_index], theirs, expected)


def test_gin_and_any_bipartite_layer_of_pygs_run_on_blocks(graph, device):
    def gin(kind):
        return kind(nn.Sequential(nn.Linear(FEATURES, 8), nn.Tanh()), 0.3, train_eps=True)

    theirs = nn.ModuleList([gin(pyg.nn.GINConv), pyg.nn.GATConv(8, 4, 2, add_self_loops=False)]).to(
        device
    )
    ours = nn.ModuleList([gin(GINConv), pyg.nn.GATConv(8, 4, 2, add_self_loops=False)]).to(device)
    ours.load_state_dict(theirs.state_dict())
    for batch, listed in both_loaders(graph, device, {"aggregate": "sum", "pad": True}, [3, 3]):
        first, last = batch.blocks
        h = ours[0](batch.x, first)
        got = ours[1]((h, h[: last.num_targets]), last.edge_index())
        expected = theirs[1](theirs[0](listed.x, listed.edge_index), listed.edge_index)
        assert_alike(ours, got, theirs, expected[: listed.batch_size])


@pytest.mark.parametrize("reduce", ["mean", "sum", "max"])
@pytest.mark.parametrize("shape", [(), (3, 100)])
def test_aggregate_is_a_scatter_with_its_gradients_and_repeats_exactly(
    graph, device, reduce, shape
):
    [block] = next(
        iter(BlockLoader(graph, [-1], SEEDS, batch_size=50, pad=True, device=device))
    ).blocks
    sources, targets = block.edge_index()
    # Few values, so that maxima tie. None is 0, with which torch's maximum also ties.
    h = (
        torch.randint(4, (block.num_sources, *shape), device=device).double() - 1.5
    ).requires_grad_()
    weight = torch.randint(1, 3, (block.num_edges,), device=device).double().requires_grad_()
    direction = torch.randn(50, *shape, dtype=torch.double, device=device)

    def with_gradients(out):
        return out, *torch.autograd.grad(out, (h, weight), direction)

    sent = h[sources] * weight.view(-1, *[1] * len(shape))
    index = targets.view(-1, *[1] * len(shape)).expand_as(sent)
    expected = torch.zeros_like(direction).scatter_reduce(
        0, index, sent, reduce.replace("max", "amax"), include_self=False
    )
    got = with_gradients(aggregate(block, h, reduce, weight))
    assert_close(got, with_gradients(expected))
    assert_close(got, with_gradients(aggregate(block, h, reduce, weight)), rtol=0, atol=0)


def test_embeddings_take_the_place_of_features(served, data, device):
    graph = served.load("bare", data.edge_index, num_nodes=NODES, temporary=True)
    ours, theirs = twins(device, 7, 16, 3)
    table = torch.randn(NODES, 7, device=device, requires_grad=True)
    batch, listed = next(both_loaders(graph, device, {"pad": True}))
    assert (batch.x, batch.y) == (None, None)
    outputs = ours(batch, table[batch.n_id]), theirs(table[listed.n_id], listed.edge_index)[:32]
    assert_close(
        *(torch.autograd.grad(each.square().sum(), table) for each in outputs), rtol=1e-4, atol=1e-4
    )


def test_a_mean_in_float16_does_not_overflow_and_a_maximum_keeps_nan(served, device):
    edges = np.stack([np.arange(2000), np.zeros(2000, int)])
    graph = served.load("star", edges, features=np.full((2000, 1), 50, np.float16), temporary=True)
    batch = next(iter(BlockLoader(graph, [-1], device=device)))
    assert aggregate(batch.blocks[0], batch.x).item() == 50
    batch.x[1000] = torch.nan
    assert aggregate(batch.blocks[0], batch.x, "max").isnan().item()


def test_hooks_on_the_layers_run(graph, device):
    ours, seen = GraphSAGE(FEATURES, 8, 2).to(device), []
    nn.utils.spectral_norm(ours.convs[0].lin_l)
    ours.convs[1].register_forward_pre_hook(lambda _, given: seen.append(given[0][0].min().item()))
    batch, _ = next(both_loaders(graph, device, {"aggregate": "mean"}, [3, 3]))
    ours(batch).sum().backward()
    assert (seen, ours.convs[0].lin_l.weight_orig.grad.any().item()) == ([0], True)


@pytest.mark.parametrize("gpu_bytes", [None, 1 << 16])
def test_infer_is_the_model_on_the_whole_graph(graph, data, device, gpu_bytes):
    ours, theirs = twins(device, FEATURES, 16, 3, CLASSES, dropout=0.5, norm="batch_norm")
    got = infer(ours, graph, gpu_bytes=gpu_bytes)
    assert ours.training
    assert got.device.type == ("cpu" if gpu_bytes else device)
    expected = theirs.eval()(data.x.to(device), data.edge_index.to(device))
    assert_close(got, expected, rtol=1e-4, atol=1e-4, check_device=False)


def test_infer_sends_the_edges_of_many_large_runs_while_it_computes(served, device, monkeypatch):
    monkeypatch.setattr("hopd.torch._infer._RUN_EDGES", 300_000)
    data = pyg.data.Data(torch.randn(5000, 4), torch.randint(5000, (2, 1_500_000)))
    ours, theirs = twins(device, 4, 8, 3, aggr="max")
    got = infer(ours, served.load("dense", data, temporary=True))
    assert_close(got, theirs(data.x.to(device), data.edge_index.to(device)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda batch: GraphSAGE(FEATURES, 4, 2, aggr="max")(batch), "aggregate='max'"),
        (lambda batch: GraphSAGE(FEATURES, 4, 2, norm="batch_norm")(batch), "padding"),
        (lambda batch: GraphSAGE(FEATURES, 4, 2, norm="layer_norm")(batch), "padding"),
        (lambda batch: GraphSAGE(FEATURES, 4, 2, project=True)(batch), "as it is"),
        (lambda batch: GraphSAGE(FEATURES, 4, 3)(batch), "a fanout for each layer"),
        (lambda batch: GraphSAGE(FEATURES + 1, 4, 2)(batch), "in_channels"),
        (lambda batch: GraphSAGE(FEATURES, 4, 2)(batch, 2 * batch.x), "as it is"),
        (lambda batch: SAGEConv(FEATURES, 4)(batch.x.mul_(2), batch.blocks[0]), "as it is"),
        (
            lambda batch: GINConv(nn.BatchNorm1d(FEATURES), aggr="mean")(batch.x, batch.blocks[0]),
            "padding",
        ),
        (lambda batch: SAGEConv(1, 4)(batch.n_id, batch.blocks[1]), "dtype=torch.float32"),
        (
            lambda _: GraphSAGE(1, 1, 1, metadata=(["a"], [("a", "x-y", "a"), ("a", "x_y", "a")])),
            "share their weights",
        ),
        (lambda batch: batch.blocks[0].edge_index(), "Leave out the loader's aggregate"),
        (lambda batch: aggregate(batch.blocks[1], batch.x[1:]), "a row for each"),
        (
            lambda batch: aggregate(batch.blocks[1], batch.x, weight=torch.ones(1)),
            "a number for each",
        ),
        (lambda batch: aggregate(batch.blocks[1], batch.x, "median"), "'mean', 'sum' or 'max'"),
    ],
)
def test_what_would_be_wrong_raises_and_says_why(graph, use, words):
    batch = next(iter(BlockLoader(graph, [3, 3], batch_size=9, aggregate="mean", pad=True)))
    with pytest.raises(hopd.ArgumentError, match=words):
        use(batch)
