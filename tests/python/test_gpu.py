"""Batches in GPU memory, as torch takes them."""

import graphs
import pytest
from graphs import python, random_edges

import hopd

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")

from torch_geometric.data import Data  # noqa: E402

from hopd.pyg import LinkNeighborLoader, NeighborLoader  # noqa: E402

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")

CYCLES_IN_50_MS = 90_000_000


@pytest.fixture
def gpu_client(gpu_daemon, monkeypatch):
    monkeypatch.setenv("HOPD_RUNTIME_DIR", str(gpu_daemon.runtime_dir))
    return hopd.connect()


@pytest.fixture
def data():
    edges, x, y = map(torch.from_numpy, graphs.generated())
    return Data(x.bfloat16(), edges, torch.rand(2000, 3), y, mask=y == 1)


def on_cpu(loader, device):
    batches = list(loader)
    assert {
        each.device.type for batch in batches for _, each in batch if torch.is_tensor(each)
    } == {device}
    return [batch.cpu().to_dict() for batch in batches]


def test_torch_takes_arrays_without_a_copy_and_numpy_with_one(gpu_client, data):
    graph = gpu_client.load("g", data, overwrite=True)
    batch = graph.sample([0, 1], [5, 5], attrs=["x", "mask"], device="cuda")
    node = torch.from_dlpack(batch.node)
    assert (node.device, batch.node.device) == (torch.device("cuda:0"), "cuda:0")
    assert torch.equal(torch.from_dlpack(batch.node_attrs["x"]).cpu(), data.x[node.cpu()])
    assert batch.edge_index.tolist() == torch.from_dlpack(batch.edge_index).tolist()
    node[0] = 77
    assert batch.node[0] == 77
    empty = graph.sample([], [5], attrs=["x"], device="cuda")
    assert torch.from_dlpack(empty.node_attrs["x"]).shape == (0, 4)


def test_a_batch_dropped_at_once_is_intact_for_a_side_streams_kernels(gpu_client):
    graph = gpu_client.load("r", random_edges(100_000, 2_000_000))
    options = {"seeds": range(51_200), "fanouts": [10, 10], "batch_size": 256, "seed": 7}
    side, copies = torch.cuda.Stream(), []
    with torch.cuda.stream(side):
        for batch in graph.stream(**options, device="cuda:0"):
            taken = torch.from_dlpack(batch.edge_index)
            torch.cuda._sleep(CYCLES_IN_50_MS)
            copies.append(taken.clone())
            del batch, taken
    side.synchronize()
    for copied, expected in zip(copies, graph.stream(**options), strict=True):
        assert torch.equal(copied.cpu(), torch.from_dlpack(expected.edge_index))
    assert len(copies) == 200


def test_a_loader_yields_the_cpus_batches_on_the_device_that_the_rules_choose(
    gpu_client, daemon, data
):
    def loader(source, **options):
        return NeighborLoader(source, [3, 2], batch_size=64, shuffle=True, seed=1, **options)

    on_host = hopd.connect(daemon.runtime_dir).load("g", data)
    graph = gpu_client.load("g", data, overwrite=True)
    expected = on_cpu(loader(on_host), "cpu")
    for batches, device in [
        (loader(graph), "cuda"),
        (loader(graph, copy=False), "cuda"),
        (loader(graph, device="cpu"), "cpu"),
        (loader(on_host, device="cuda"), "cuda"),
        (loader(data), "cpu"),
        (loader(data, device=0), "cuda"),
        (loader(data.clone().cuda()), "cuda"),
    ]:
        torch.testing.assert_close(on_cpu(batches, device), expected, rtol=0, atol=0)
    mixed = next(iter(loader(data.clone().to("cuda", "x"))))
    assert (mixed.x.is_cuda, mixed.y.is_cuda, mixed.edge_index.is_cuda) == (True, False, False)


def test_links_times_and_subgraph_types_are_the_cpus_too(gpu_client, data):
    data.edge_time = torch.arange(2000)
    temporal = {
        "edge_label_time": data.edge_time,
        "time_attr": "edge_time",
        "neg_sampling": "triplet",
    }
    for options in (
        temporal,
        {"neg_sampling": "binary", "subgraph_type": "bidirectional"},
        {"subgraph_type": "induced"},
    ):
        batches = (
            on_cpu(
                LinkNeighborLoader(data, [3, 2], batch_size=500, seed=1, device=device, **options),
                device,
            )
            for device in ("cuda", "cpu")
        )
        torch.testing.assert_close(*batches, rtol=0, atol=0)


def test_a_program_may_end_with_gpu_batches_alive_and_kernels_queued(no_daemon):
    script = """
        import torch
        from torch_geometric.data import Data
        from hopd.pyg import NeighborLoader
        data = Data(torch.rand(5, 3), torch.tensor([[1, 2, 3], [0, 0, 1]])).cuda()
        batches = iter(NeighborLoader(data, [2], copy=False))
        kept = next(batches), next(batches)
        print(kept[0].n_id)
        torch.cuda._sleep(90_000_000)
        kept[1].x.sum()
    """
    assert python(script) == "tensor([0, 1, 2], device='cuda:0')\n"
