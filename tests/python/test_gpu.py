"""Batches in GPU memory, as torch takes them."""

import os
import time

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


def read_on_the_current_stream(array, side):
    with torch.cuda.stream(side):
        taken = torch.from_dlpack(array)
        torch.cuda._sleep(CYCLES_IN_50_MS)
        return taken.clone()


def read_on_another_stream(array, side):
    """As torch's manual says to for its own tensors."""
    taken = torch.from_dlpack(array)
    side.wait_stream(torch.cuda.current_stream())
    taken.record_stream(side)
    return read_on_the_current_stream(taken.detach(), side)


def read_on_a_stream_that_is_then_destroyed(array, _):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        taken = cupy.from_dlpack(array)
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(CYCLES_IN_50_MS)
        copied = taken.copy()
    del stream
    return copied


@pytest.mark.parametrize(
    "read",
    [read_on_the_current_stream, read_on_another_stream, read_on_a_stream_that_is_then_destroyed],
)
def test_a_batch_dropped_at_once_is_intact_for_a_side_streams_kernels(gpu_client, read):
    graph = gpu_client.load("r", random_edges(100_000, 2_000_000))
    options = {"seeds": range(10_240), "fanouts": [10, 10], "batch_size": 256, "seed": 7}
    side = torch.cuda.Stream()
    # Without read-ahead, a slot that came back too early would take the very next batch.
    batches = graph.stream(**options, device="cuda:0", read_ahead=0)
    copies = [read(next(batches).edge_index, side) for _ in range(40)]
    torch.cuda.synchronize()
    for copied, expected in zip(copies, graph.stream(**options), strict=True):
        assert copied.tolist() == expected.edge_index.tolist()


@pytest.mark.parametrize("copies", [True, False])
def test_a_loader_serves_a_trainer_that_is_far_behind_on_a_stream_of_its_own(gpu_client, copies):
    data = Data(torch.rand(100_000, 160), torch.from_numpy(random_edges(100_000, 2_000_000)))
    options = {"input_nodes": range(100_000), "batch_size": 1000, "seed": 7, "copy": copies}
    expected = [each.x.double().sum() for each in NeighborLoader(data, [10, 10], **options)]
    for source in data, gpu_client.load("r", data, temporary=True):
        sums = []
        with torch.cuda.stream(torch.cuda.Stream()):
            for batch in NeighborLoader(source, [10, 10], device="cuda", **options):
                torch.cuda._sleep(CYCLES_IN_50_MS // 5)
                sums.append(batch.x.double().sum())
        torch.cuda.synchronize()
        torch.testing.assert_close(
            torch.stack(sums).cpu(), torch.stack(expected), rtol=1e-12, atol=0
        )


def test_dropping_a_batch_does_not_spoil_a_cuda_graph_under_capture(gpu_client):
    graph = gpu_client.load("r", random_edges(100_000, 2_000_000))
    kept = [torch.from_dlpack(graph.sample([0], [5], device="cuda").node)]
    counter, captured = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        kept.clear()
        time.sleep(1.2)  # The library's own thread looks twice a second.
        counter += 1
    captured.replay()
    assert counter.item() == 1


def test_a_forked_child_keeps_its_own_pinned_batch(gpu_client):
    script = """
        import os, numpy, torch
        from torch_geometric.data import Data
        from hopd.pyg import NeighborLoader
        torch.zeros(1, device="cuda")
        data = Data(torch.rand(4000, 512), torch.zeros(2, 0).long())
        batches = iter(NeighborLoader(data, [1], batch_size=1000))
        x, (wait, go) = next(batches).x, os.pipe()
        if os.fork() == 0:
            os.read(wait, 1)
            os._exit(int(not numpy.array_equal(x.numpy(), data.x[:1000].numpy())))
        print(x.is_pinned())
        del x
        list(batches)
        os.write(go, b"!")
        print(os.wait()[1])
    """
    assert python(script) == "True\n0\n"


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
        (loader(data.clone().cuda(), device="cuda"), "cuda"),
        (loader(data.clone().cuda(), device="cpu"), "cpu"),
        (loader(data, device=0, transform_sampler_output=lambda out: out), "cuda"),
        (loader(graph, transform_sampler_output=lambda out: out), "cuda"),
    ]:
        torch.testing.assert_close(on_cpu(batches, device), expected, rtol=0, atol=0)


@pytest.mark.parametrize("hook", [None, lambda out: out])
@pytest.mark.parametrize("moved", [["x"], ["x", "edge_index", "edge_attr", "y", "mask"]])
def test_by_default_each_tensor_is_where_pyg_has_it(gpu_client, data, moved, hook):
    options = {"batch_size": 64, "seed": 1, "disjoint": True, "transform_sampler_output": hook}
    expected = on_cpu(NeighborLoader(data, [3, 2], **options), "cpu")
    loader = NeighborLoader(data, [3, 2], **options)
    data.to("cuda", *moved)
    for batch, fields in zip(loader, expected, strict=True):
        assert {name for name, each in batch if getattr(each, "is_cuda", False)} == set(moved)
        torch.testing.assert_close(batch.cpu().to_dict(), fields, rtol=0, atol=0)


@pytest.mark.parametrize("device", [None, "cuda"])
@pytest.mark.parametrize("home", ["cpu", "cuda"])
def test_rows_of_any_width_are_cut_as_torch_cuts_them(gpu_client, monkeypatch, home, device):
    monkeypatch.setattr("hopd._loaders._delivery._PIECE_BYTES", 3 << 20)
    data = Data(edge_index=torch.from_numpy(random_edges(9000, 90_000)), num_nodes=9000)
    for width in 1, 2, 3, 12, 400, 1001, 40_000:
        data[f"x{width}"] = torch.randint(256, (9000, width), dtype=torch.uint8, device=home)
    data.shifted = torch.rand(9001, 3, device=home)[1:]
    for batch in NeighborLoader(data, [5], batch_size=3000, shuffle=True, device=device):
        for name in set(data.node_attrs()):
            assert torch.equal(batch[name].to(home), data[name][batch.n_id.to(home)]), name
        data.x400 += 1


def test_a_script_that_keeps_its_batches_pins_only_so_many(gpu_client, monkeypatch):
    monkeypatch.setattr("hopd._loaders._delivery._MOST_PINNED_BYTES", 5_000_000)
    torch.zeros(1, device="cuda")
    loader = NeighborLoader(Data(torch.rand(6000, 512)), [1], batch_size=1000)
    assert [batch.x.is_pinned() for batch in loader] == [True] * 6
    assert [batch.x.is_pinned() for batch in list(loader)] == [True] * 3 + [False] * 3


def test_lightning_trains_on_the_gpu(gpu_client, data):
    lightning_script = pytest.importorskip("lightning_script")
    data.x = data.x.float()
    for source in data, gpu_client.load("g", data, overwrite=True):
        model = lightning_script.Recorder()
        loader = NeighborLoader(source, [3], batch_size=100, shuffle=True)
        lightning_script.fit(model, loader, max_epochs=1, accelerator="gpu")
        assert sorted(model.seeds("train")) == list(range(500))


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
        {"neg_sampling": {"mode": "triplet", "dst_weight": torch.rand(500).cuda()}},
    ):
        batches = (
            on_cpu(
                LinkNeighborLoader(data, [3, 2], batch_size=500, seed=1, device=device, **options),
                device,
            )
            for device in ("cuda", "cpu")
        )
        torch.testing.assert_close(*batches, rtol=0, atol=0)


def test_a_loader_that_must_go_through_the_host_says_why_once(gpu_client, new_daemon, data, caplog):
    daemon = new_daemon().start(device="auto", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    graph = hopd.connect(daemon.runtime_dir).load("g", data)
    for _ in range(2):
        batch = next(iter(NeighborLoader(graph, [2], batch_size=4, device="cuda")))
        assert batch.x.is_cuda
    [said] = [each for each in caplog.messages if "through host memory" in each]
    assert daemon.json("status")["why_no_gpu"] in said


def test_a_program_may_end_with_gpu_batches_alive_and_kernels_queued(no_daemon):
    script = """
        import torch
        from torch_geometric.data import Data
        from hopd.pyg import NeighborLoader
        data = Data(torch.rand(5, 3), torch.tensor([[1, 2, 3], [0, 0, 1]])).cuda()
        batches = iter(NeighborLoader(data, [2], copy=False, device="cuda"))
        kept = next(batches), next(batches)
        print(kept[0].n_id)
        torch.cuda._sleep(90_000_000)
        kept[1].x.sum()
    """
    assert python(script) == "tensor([0, 1, 2], device='cuda:0')\n"
