"""A seed gives the same bytes in every build, on every device and for every partition.

`tests/stored/samples.json` has a digest for each request. To add a request, run this file with
HOPD_RECORD=1, which adds the missing digests and changes no other.
"""

import hashlib
import json
import os

import numpy as np
import pytest
from harness import SOURCE

import hopd

RECORD = SOURCE / "tests" / "stored" / "samples.json"
NODES, EDGES = 3000, 60_000
FOLLOWS, BUYS = "user:follows:user", "user:buys:item"
STRATEGIES = ["uniform", "reservoir", "first", "weighted", "latest", "labor"]


def numbers(label, count, limit):
    """Not from NumPy's generators, whose streams may change."""
    return np.frombuffer(hashlib.shake_128(label.encode()).digest(4 * count), "<u4") % limit


def relation(name, sources, targets):
    """Its low targets are hubs, and some weights are 0."""
    skewed = numbers(name + "t", EDGES, targets).astype(np.int64) ** 3 // targets**2
    attrs = {
        "w": numbers(name + "w", EDGES, 9).astype(np.float32) / 4,
        "t": numbers(name + "time", EDGES, 1000).astype(np.int64),
    }
    return np.stack([numbers(name + "s", EDGES, sources), skewed]), attrs


def features(name, rows):
    return numbers(name, rows * 6, 1000).astype(np.float32).reshape(rows, 6) / 7


def load_graphs(client, **options):
    options |= {"weight": "w", "time": "t"}
    edges, attrs = relation("plain", NODES, NODES)
    x = features("plain", NODES)
    plain = client.load("plain", edges, features=x, edge_attrs=attrs, **options)
    relations = {FOLLOWS: relation(FOLLOWS, NODES, NODES), BUYS: relation(BUYS, NODES, 500)}
    typed = client.load(
        "typed",
        {name: each[0] for name, each in relations.items()},
        edge_attrs={name: each[1] for name, each in relations.items()},
        features={"user": features("user", NODES), "item": features("item", 500)},
        num_nodes={"user": NODES, "item": 500},
        undirected=True,
        **options,
    )
    return {"plain": plain, "typed": typed}


def sample_options():
    times = numbers("times", 64, 1000).astype(np.int64)
    for strategy in STRATEGIES:
        yield strategy, {"strategy": strategy}
        yield f"{strategy} wide", {"strategy": strategy, "fanouts": [100, 2]}
        yield f"{strategy} all", {"strategy": strategy, "frontier": "all"}
        yield f"{strategy} disjoint", {"strategy": strategy, "disjoint": True}
        yield f"{strategy} timed", {"strategy": strategy, "seed_times": times}
    for strategy in ("uniform", "weighted"):
        yield f"{strategy} replace", {"strategy": strategy, "replace": True}
    yield "strict", {"seed_times": times, "strict": True}
    yield "whole columns", {"fanouts": [-1, 0, 1]}


def arrays_of(batch):
    fields = "node row col edge batch node_attrs edge_attrs num_sampled_nodes num_sampled_edges"
    return [getattr(batch, name) for name in fields.split()] + [batch.links]


def blocks_of(graph, seeds, **options):
    from hopd.torch import BlockLoader

    batch = next(iter(BlockLoader(graph, [4, 3], seeds, batch_size=64, seed=5, **options)))
    layers = [each if isinstance(each, dict) else {"": each} for each in batch.blocks]
    blocks = [{name: [b.offsets, b.sources] for name, b in each.items()} for each in layers]
    return [blocks, batch.n_id, batch.x, batch.aggregated]


def results(graph, device):
    """Each request's name and arrays."""
    ids = np.concatenate([np.arange(8), numbers("seeds", 56, NODES)]).astype(np.int64)
    seeds = ("user", ids) if graph.relations else ids
    within, between = (FOLLOWS, BUYS) if graph.relations else (None, None)
    result = {"edge_ids": True, "attrs": ["x", "w"], "device": device}
    for name, options in sample_options():
        options = {"fanouts": [5, 4, 3], "seed": 7} | result | options
        yield name, arrays_of(graph.sample(seeds, **options))
    for negatives, exclude in [("binary", "reverse"), ("triplet", "self")]:
        links = {"negatives": negatives, "exclude": exclude, "relation": between}
        batch = graph.sample_links(ids, ids % 50, [6, 3], seed=7, **links, **result)
        yield f"links {negatives}", arrays_of(batch)
    stream = graph.stream(seeds, [3, 2], batch_size=24, shuffle=True, seed=7, epoch=2, **result)
    yield "stream", [arrays_of(batch) for batch in stream]
    some = np.arange(0, 400, 2)
    induced = {"user": some, "item": some} if graph.relations else some
    yield "subgraph", arrays_of(graph.subgraph(induced, **result))
    for name, options in {
        "": {},
        " weighted": {"weighted": True},
        " pq": {"p": 0.25, "q": 4},
    }.items():
        yield f"walk{name}", graph.walk(ids, 9, relation=within, seed=7, device=device, **options)
    for reduce in (None, "mean", "max"):
        yield f"blocks {reduce}", blocks_of(graph, seeds, aggregate=reduce, device=device)


def flatten(value):
    if isinstance(value, dict):
        return [[name, flatten(value[name])] for name in sorted(value)]
    if isinstance(value, list | tuple):
        return [flatten(each) for each in value]
    if not hasattr(value, "__dlpack__"):
        return value
    import torch

    array = torch.from_dlpack(value).cpu().numpy()
    return [str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()]


def expect_recorded(daemon, device="cpu", **options):
    found = {
        f"{kind}: {name}": hashlib.sha256(json.dumps(flatten(arrays)).encode()).hexdigest()[:16]
        for kind, graph in load_graphs(hopd.connect(daemon.runtime_dir), **options).items()
        for name, arrays in results(graph, device)
    }
    recorded = json.loads(RECORD.read_text())
    if os.environ.get("HOPD_RECORD"):
        recorded = found | recorded
        RECORD.write_text(json.dumps(recorded, indent=1) + "\n")
    assert found == recorded


def test_on_the_cpu(daemon):
    expect_recorded(daemon)


@pytest.mark.parametrize("partition", ["range", "hash"])
def test_partitioned(new_cluster, partition):
    expect_recorded(new_cluster(3).start()[1], partition=partition)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_on_a_gpu(gpu_daemon, device):
    expect_recorded(gpu_daemon, device)


@pytest.mark.usefixtures("gpu_daemon")
def test_partitioned_on_a_gpu(new_cluster):
    expect_recorded(new_cluster(2).start("auto")[0], "cuda", partition="hash")
