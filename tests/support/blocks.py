"""What the tests of hopd.torch share. Each runs on the CPU, and on a GPU if there is one."""

import pytest
import torch
import torch_geometric as pyg
from torch.testing import assert_close

import hopd
from hopd.pyg import NeighborLoader
from hopd.torch import BlockLoader

NODES, FEATURES, CLASSES = 400, 10, 5
FANOUTS = [4, 3, 2]
# With a hub, a repeat and an isolated node, and a short last batch.
SEEDS = torch.tensor([0, 7, 7, NODES - 1, *range(10, 110)])


@pytest.fixture(name="device", params=["cpu", "cuda"])
def device_fixture(request):
    return request.param


@pytest.fixture(name="served")
def served_fixture(request, device):
    torch.manual_seed(0)
    if device == "cpu":
        return request.getfixturevalue("client")
    return hopd.connect(request.getfixturevalue("gpu_daemon").runtime_dir)


def edges_with_hubs(sources, targets, count):
    edges = torch.stack([torch.randint(sources, (count,)), torch.randint(targets - 5, (count,))])
    edges[0, ::6] = edges[1, ::5] = 0
    return edges


@pytest.fixture(name="data")
def data_fixture(served):
    return pyg.data.Data(
        torch.randn(NODES, FEATURES),
        edges_with_hubs(NODES - 5, NODES, 3000),
        y=torch.randint(CLASSES, (NODES,)),
        weight=torch.randint(3, (3000,)).float(),
        time=torch.randint(100, (3000,)),
    )


@pytest.fixture(name="graph")
def graph_fixture(served, data):
    return served.load("g", data, weight="weight", time="time", temporary=True)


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
