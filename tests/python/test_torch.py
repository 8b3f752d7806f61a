"""hopd.torch, against PyG's models on hopd.pyg's batches."""

import copy
import io

import numpy as np
import pytest
from graphs import python

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from torch import nn  # noqa: E402
from torch.testing import assert_close  # noqa: E402

from hopd.pyg import LinkNeighborLoader, NeighborLoader  # noqa: E402
from hopd.torch import (  # noqa: E402
    BlockLoader,
    GINConv,
    GraphSAGE,
    LinkBlockLoader,
    SAGEConv,
    aggregate,
    graphed,
    infer,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*can be accelerated via the .torch-scatter")

NODES, FEATURES, CLASSES = 400, 10, 5
FANOUTS = [4, 3, 2]
# With a hub, a repeat and an isolated node, and a short last batch.
SEEDS = torch.tensor([0, 7, 7, NODES - 1, *range(10, 110)])
BUYS, SUITS, FOLLOWS = (
    ("user", "buys", "item"),
    ("item", "suits", "user"),
    ("user", "follows", "user"),
)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.param


@pytest.fixture
def served(request, device):
    torch.manual_seed(0)
    if device == "cpu":
        return request.getfixturevalue("client")
    return hopd.connect(request.getfixturevalue("gpu_daemon").runtime_dir)


def edges_with_hubs(sources, targets, count):
    edges = torch.stack([torch.randint(sources, (count,)), torch.randint(targets - 5, (count,))])
    edges[0, ::6] = edges[1, ::5] = 0
    return edges


@pytest.fixture
def data(served):
    return pyg.data.Data(
        torch.randn(NODES, FEATURES),
        edges_with_hubs(NODES - 5, NODES, 3000),
        y=torch.randint(CLASSES, (NODES,)),
        weight=torch.randint(3, (3000,)).float(),
        time=torch.randint(100, (3000,)),
    )


@pytest.fixture
def graph(served, data):
    return served.load("g", data, weight="weight", time="time", temporary=True)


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


def assert_alike(ours, got, theirs, expected, tolerance=1e-4):
    """In their outputs, and in all of their gradients."""
    assert_close(got, expected, rtol=tolerance, atol=tolerance)
    direction = torch.randn_like(got)
    for model, out in (ours, got), (theirs, expected):
        model.zero_grad()
        (out * direction).sum().backward()
    for name, own in ours.named_parameters():
        other = theirs.get_parameter(name).grad
        wanted = torch.zeros_like(own) if other is None else other
        assert_close(
            torch.zeros_like(own) if own.grad is None else own.grad,
            wanted,
            rtol=tolerance,
            atol=tolerance * (1 + wanted.abs().max().item()),
        )


def both_loaders(graph, device, own, fanouts=FANOUTS, seeds=SEEDS, **shared):
    shared = {"batch_size": 32, "shuffle": True, "seed": 3, "device": device} | shared
    return zip(
        BlockLoader(graph, fanouts, seeds, **shared, **own),
        NeighborLoader(graph, fanouts, seeds, **shared),
        strict=True,
    )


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


def test_attributes_come_with_their_rows_and_a_batch_moves_whole(graph, data, device):
    loader = BlockLoader(
        graph, [3, 3], SEEDS, batch_size=32, attrs=["weight"], edge_ids=True, device=device
    )
    batch = next(iter(loader)).to("cpu")
    assert torch.equal(batch.x, data.x[batch.n_id])
    for block in batch.blocks:
        assert torch.equal(batch.n_id[block.edge_index()], data.edge_index[:, block.e_id])
        assert torch.equal(block.attrs["weight"], data.weight[block.e_id])


def test_padded_batches_come_in_few_shapes_and_resume(graph, device):
    def loader():
        return BlockLoader(
            graph, FANOUTS, batch_size=8, shuffle=True, pad=True, seed=1, device=device
        )

    batches = [batch for _ in range(2) for batch in loader()]
    shapes = [
        tuple((each.num_sources, len(each.sources)) for each in batch.blocks) for batch in batches
    ]
    assert len(set(shapes)) <= 3
    first = loader()
    next(iter(first))
    (second := loader()).load_state_dict(first.state_dict())
    assert torch.equal(next(iter(second)).x, batches[1].x)


def test_a_batch_far_larger_than_the_trials_is_not_cut(served, device):
    edges = np.stack([np.arange(5000), np.full(5000, 77)])
    graph = served.load("star", edges, features=np.ones((5000, 1), np.float32), temporary=True)
    sums = [
        aggregate(each.blocks[0], each.x, "sum").sum().item()
        for each in BlockLoader(graph, [-1], range(2000), batch_size=50, pad=True, device=device)
    ]
    assert sums == [0, 5000] + [0] * 38


def test_a_mask_gives_node_ids_as_input_id_as_in_pyg(graph, device):
    for batch, listed in both_loaders(graph, device, {}, seeds=torch.arange(NODES) % 7 == 3):
        assert batch.input_id.tolist() == listed.input_id.tolist()


def test_padding_leaves_a_batch_sampler_as_it_is(graph, device):
    def batches(pad):
        order = torch.utils.data.RandomSampler(
            range(NODES), generator=torch.Generator().manual_seed(1)
        )
        sampler = torch.utils.data.BatchSampler(order, 100, False)
        return [
            each.input_id.tolist()
            for each in BlockLoader(graph, [2], batch_sampler=sampler, pad=pad, device=device)
        ]

    assert batches(True) == batches(False)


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


def test_a_batch_keeps_what_a_script_has_set_when_it_is_copied_or_moved(graph, device):
    model = GraphSAGE(FEATURES, 8, 3).to(device)
    batch, _ = next(both_loaders(graph, device, {"aggregate": "mean", "pad": True}))
    batch.y, batch.note = batch.y.float(), "mine"
    torch.save(batch, file := io.BytesIO())
    for each in copy.deepcopy(batch), torch.load(io.BytesIO(file.getvalue()), weights_only=False):
        assert (each.y.dtype, each.note) == (torch.float32, "mine")
        assert torch.equal(model(each), model(batch))
    assert batch.to("meta").y.dtype == torch.float32
    batch.x.mul_(2)
    with pytest.raises(hopd.ArgumentError, match="as it is"):
        model(copy.deepcopy(batch))


def test_an_edit_of_aggregated_features_shows_in_inference_mode_too(graph, device):
    with torch.inference_mode():
        batch, _ = next(both_loaders(graph, device, {"aggregate": "mean"}))
        batch.x.mul_(2)
        with pytest.raises(hopd.ArgumentError, match="as it is"):
            GraphSAGE(FEATURES, 8, 3).to(device)(batch)


@pytest.mark.parametrize("device", ["cuda"])
def test_a_graphed_step_sees_a_transforms_tensors_and_no_stale_ids(graph, device):
    def doubled(batch):
        batch.y = 2 * batch.y
        return batch

    batches = list(
        BlockLoader(graph, [2], batch_size=50, pad=True, transform=doubled, device=device)
    )
    step = graphed(lambda batch: nn.Identity()(batch.y).sum())
    assert [step(each).item() for each in batches] == [each.y.sum().item() for each in batches]
    with pytest.raises(AttributeError, match="only tensors on the GPU"):
        list(map(graphed(lambda batch: batch.y.sum() + len(batch.input_id)), batches))


def trained(graph, device, wrap):
    torch.manual_seed(1)
    model = GraphSAGE(FEATURES, 16, 3, CLASSES).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, capturable=device == "cuda")
    calls = []

    def step(batch):
        calls.append(None)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(batch), batch.y)
        loss.backward()
        optimizer.step()
        return loss

    step, losses = wrap(step), []
    loader = BlockLoader(
        graph,
        FANOUTS,
        batch_size=24,
        shuffle=True,
        aggregate="mean",
        pad=True,
        seed=1,
        copy=False,
        device=device,
    )
    for epoch in range(5):
        optimizer.param_groups[0]["lr"] = 0.01 if epoch < 4 else 0.001
        losses += [step(batch).detach() for batch in loader]
    return torch.stack(losses), len(calls)


@pytest.mark.filterwarnings("ignore:This instance was constructed with capturable")
def test_a_graphed_step_trains_as_the_step_itself_does(graph, device):
    losses, calls = trained(graph, device, graphed)
    assert_close(losses, trained(graph, device, lambda step: step)[0], rtol=1e-3, atol=1e-3)
    assert calls == len(losses) if device == "cpu" else calls < len(losses) / 3


@pytest.mark.filterwarnings("ignore")
def test_torch_compiles_the_model_whole_and_once(graph, device):
    model = GraphSAGE(FEATURES, 16, 3, CLASSES).to(device)
    (twin := GraphSAGE(FEATURES, 16, 3, CLASSES).to(device)).load_state_dict(model.state_dict())
    torch.compiler.reset()
    compiled = torch.compile(
        twin, fullgraph=True, backend="aot_eager" if device == "cpu" else "inductor"
    )
    with torch._dynamo.config.patch(error_on_recompile=True):
        for batch in BlockLoader(
            graph,
            FANOUTS,
            batch_size=100,
            shuffle=True,
            seed=1,
            aggregate="mean",
            pad=True,
            device=device,
        ):
            assert_alike(twin, compiled(batch), model, model(batch))


@pytest.mark.parametrize("gpu_bytes", [None, 1 << 16])
def test_infer_is_the_model_on_the_whole_graph(graph, data, device, gpu_bytes):
    ours, theirs = twins(device, FEATURES, 16, 3, CLASSES, dropout=0.5, norm="batch_norm")
    got = infer(ours, graph, gpu_bytes=gpu_bytes)
    assert ours.training
    assert got.device.type == ("cpu" if gpu_bytes else device)
    expected = theirs.eval()(data.x.to(device), data.edge_index.to(device))
    assert_close(got, expected, rtol=1e-4, atol=1e-4, check_device=False)


@pytest.mark.parametrize("device", ["cpu"])
def test_a_cluster_gives_one_daemons_batches_and_inference(graph, data, new_cluster):
    cluster = new_cluster(2).start()
    parted = hopd.connect(cluster[1].runtime_dir).load(
        "g", data, weight="weight", time="time", partition="hash"
    )
    model = GraphSAGE(FEATURES, 16, 3)
    options = {"batch_size": 50, "seed": 1, "aggregate": "mean", "pad": True}
    outputs = [
        [*map(model, BlockLoader(each, FANOUTS, **options)), infer(model, each)]
        for each in (graph, parted)
    ]
    assert_close(*outputs)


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


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dtype": torch.int8}, "torch.bfloat16"),
        ({"aggregate": "median"}, "'mean'"),
        ({"aggregate": "mean", "features": None}, "name them with features"),
        ({"labels": "why"}, "no node or edge attribute 'why'"),
        ({"subgraph_type": "induced"}, "does not support subgraph_type"),
        ({"fanout": 3}, "no argument 'fanout'"),
        ({"batch_sampler": iter([[1]]), "pad": True}, "batch_size attribute"),
        ({"input_time": [1], "time_attr": "time"}, "1 times for 400"),
    ],
)
def test_a_loader_refuses_bad_arguments_at_once(graph, options, words):
    with pytest.raises(hopd.ArgumentError, match=words):
        BlockLoader(graph, [3], **options)


def test_it_needs_only_torch(client):
    script = """
        import sys
        sys.modules["torch_geometric"] = None
        import hopd, hopd.torch
        graph = hopd.connect().load("three", [[1, 2], [0, 0]], features=[[1.0], [2], [6]])
        batch = next(iter(hopd.torch.BlockLoader(graph, [2], aggregate="mean")))
        print(batch.aggregated.item(), list(hopd.torch.GraphSAGE(1, 4, 1)(batch).shape))
    """
    assert python(script) == "4.0 [1, 4]\n"
