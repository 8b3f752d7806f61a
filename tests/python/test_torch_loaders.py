"""hopd.torch's loaders and batches, and steps that are replayed or compiled."""

import copy
import io

import numpy as np
import pytest
from graphs import python

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from blocks import (  # noqa: E402, F401
    CLASSES,
    FANOUTS,
    FEATURES,
    NODES,
    SEEDS,
    assert_alike,
    both_loaders,
    data_fixture,
    device_fixture,
    graph_fixture,
    served_fixture,
)
from torch import nn  # noqa: E402
from torch.testing import assert_close  # noqa: E402

from hopd.torch import (  # noqa: E402
    BlockLoader,
    GraphSAGE,
    aggregate,
    graphed,
    infer,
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
