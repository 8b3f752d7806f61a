"""The examples and the trainers' benchmarks."""

import importlib
import json
import statistics
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from graphs import BENCHMARKS, EXAMPLES
from harness import HANG, public_data, run

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

needs_peer = pytest.mark.skipif(not pyg.typing.WITH_PYG_LIB, reason="no pyg-lib to compare with")
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("graphsage_pyg")


def accuracy(example, source, data, seed=0, device="cpu"):
    torch.manual_seed(seed)
    return example.train(source, data.train_mask, 5, device)


def data_in(example, folder):
    return pyg.data.Data(**example.citations.load(folder and public_data(folder))._asdict())


def output_of(*command):
    result = run(sys.executable, *command, timeout=3 * HANG)
    assert result.returncode == 0, result.stderr
    return result.stdout


@needs_peer
def test_graphsage_on_cora_is_as_accurate_as_with_pygs_loader(client, example, monkeypatch):
    data = data_in(example, "cora")
    ours = [accuracy(example, data, data, seed) for seed in range(5)]
    monkeypatch.setattr(example, "NeighborLoader", pyg.loader.NeighborLoader)
    theirs = [accuracy(example, data, data, seed) for seed in range(5)]
    print(ours, theirs)
    assert min(theirs) > 0.8
    assert statistics.mean(ours) >= statistics.mean(theirs) - (max(theirs) - min(theirs))


def test_graphsage_on_blocks_is_as_accurate_on_cora_as_pygs(client, example):
    data = data_in(example, "cora")
    blocks = importlib.import_module("graphsage_blocks")
    graph = blocks.load(client, data)

    def of_blocks(seed):
        torch.manual_seed(seed)
        return (blocks.train(graph, 5, "cpu") == data.y)[~data.train_mask].float().mean().item()

    ours = [of_blocks(seed) for seed in range(5)]
    theirs = [accuracy(example, data, data, seed) for seed in range(5)]
    print(ours, theirs)
    assert statistics.mean(ours) >= statistics.mean(theirs) - (max(theirs) - min(theirs))


def test_a_model_learns_cora_as_well_from_int8_rows(client, example):
    data = data_in(example, "cora")
    blocks = importlib.import_module("graphsage_blocks")
    x = data.x @ torch.randn(data.x.size(1), 128, generator=torch.Generator().manual_seed(0))

    def accuracy_with(store, seed):
        options = {"splits": {"train": data.train_mask}, "store": store, "temporary": True}
        graph = client.load("dense", data.edge_index, features=x, labels=data.y, **options)
        torch.manual_seed(seed)
        return (blocks.train(graph, 5, "cpu") == data.y)[~data.train_mask].float().mean().item()

    wide, narrow = (
        statistics.mean(accuracy_with(store, seed) for seed in range(5))
        for store in (None, {"x": "int8"})
    )
    print(wide, narrow)
    assert wide > 0.75
    assert narrow == pytest.approx(wide, abs=0.005)


@needs_peer
def test_link_prediction_on_cora_is_as_good_as_with_pygs_loader(client, example, monkeypatch):
    data = data_in(example, "cora")
    links = importlib.import_module("link_prediction")

    def area(seed):
        pyg.seed_everything(seed)
        return links.train(data, 5, "cpu")

    ours = [area(seed) for seed in range(5)]
    monkeypatch.setattr(links, "LinkNeighborLoader", pyg.loader.LinkNeighborLoader)
    theirs = [area(seed) for seed in range(5)]
    print(ours, theirs)
    assert min(theirs) > 0.75
    assert statistics.mean(ours) >= statistics.mean(theirs) - (max(theirs) - min(theirs))


@pytest.mark.parametrize("device", DEVICES)
def test_the_typed_temporal_example_learns_from_the_latest_purchases(client, example, device):
    recommend = importlib.import_module("recommend")
    torch.manual_seed(0)
    assert recommend.train(recommend.generate(), 1, device) > 0.85


@pytest.mark.parametrize("folder", [None, "cora"])
@pytest.mark.parametrize("device", DEVICES)
def test_a_graph_split_over_two_daemons_trains_as_a_whole_one(new_cluster, example, folder, device):
    data = data_in(example, folder)
    cluster = new_cluster(2).start("cpu" if device == "cpu" else "0")
    client = hopd.connect(cluster[0].runtime_dir)
    whole = accuracy(example, client.load("whole", data), data, device=device)
    split = accuracy(example, client.load("split", data, partition="hash"), data, device=device)
    assert whole > 0.7
    assert split == pytest.approx(whole, abs=0 if device == "cpu" else 0.02)
    traffic = client.status()["traffic"]
    assert traffic["remote_rows"] > 0 < traffic["remote_attribute_bytes"]
    assert traffic["zeromq_bytes" if device == "cpu" else "nccl_bytes"] > 0


@pytest.mark.parametrize("name", ["graphsage_pyg.py", "graphsage_blocks.py"])
def test_an_example_runs_without_a_daemon(no_daemon, name):
    assert float(output_of(EXAMPLES / name).split()[1]) > 0.7


def test_the_served_recommender_follows_what_a_user_buys(no_daemon):
    command = [sys.executable, EXAMPLES / "serve.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

            def ask(path, body=None):
                data = body and json.dumps(body).encode()
                with opener.open(address + path, data, HANG) as reply:
                    return json.load(reply)

            def kinds_for(user):
                return {int(each[4:]) % 8 for each in ask(f"/recommend?user={user}")["items"]}

            assert [kinds_for(f"user{each}") for each in range(8)] == [{each} for each in range(8)]
            with pytest.raises(urllib.error.HTTPError, match="404"):
                kinds_for("ann")
            for kind in 3, 6:
                for item in range(kind, 40, 8):
                    ask("/buy", {"user": "ann", "item": f"item{item}"})
                assert kinds_for("ann") == {kind}
            with pytest.raises(urllib.error.HTTPError, match="400"):
                ask("/buy", {"user": "ann", "item": "unknown"})
        finally:
            server.terminate()
    assert server.returncode == 0


def test_two_processes_train_one_model_on_blocks(client):
    script = ["--nproc-per-node", 2, EXAMPLES / "graphsage_blocks.py"]
    first, second = output_of(*TORCHRUN, *script).splitlines()
    assert first == second
    assert float(first.split()[1]) > 0.7


def test_two_ddp_processes_take_equal_counts_and_resume_to_the_same_batches(client, tmp_path):
    def steps(*flags):
        script = ["--nproc-per-node", 2, EXAMPLES / "graphsage_ddp.py", "--epochs", 2]
        lines = output_of(*TORCHRUN, *script, *flags).splitlines()
        return [[line for line in lines if line.startswith(f"rank {rank}")] for rank in range(2)]

    built = client.status()["graphs_built"]
    whole = steps()
    checkpoint = ["--checkpoint", tmp_path / "sage.pt"]
    before, after = steps(*checkpoint, "--stop-after", 5), steps(*checkpoint)
    assert len(whole[0]) == len(whole[1]) == 18
    assert [len(each) for each in before] == [5, 5]
    assert [first + rest for first, rest in zip(before, after, strict=True)] == whole
    assert client.status()["graphs_built"] == built + 1


@needs_peer
def test_a_trial_run_of_the_benchmark_beside_pyg_lib():
    trial = ["--nodes", 3000, "--repeats", 1]
    assert "times as fast" in output_of(BENCHMARKS / "peers.py", "pyg-lib", *trial)


def test_a_trial_run_of_the_steps_benchmark_gives_a_chart(tmp_path):
    trial = ["--nodes", 3000, "--repeats", 1, "--batches", 1, "--figures", tmp_path / "figures"]
    assert output_of(BENCHMARKS / "step.py", *trial).count("times PyG's speed") >= 3
    with (tmp_path / "figures").open() as figures:
        assert "blocks" in run(sys.executable, BENCHMARKS.parent / "chart.py", stdin=figures).stdout
