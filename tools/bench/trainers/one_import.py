"""On the CPU: whole batches from PyG's NeighborLoader, and from hopd's with the same arguments."""

import time
from typing import Any

import standard
import torch
import torch_geometric.loader
from torch import Tensor
from torch_geometric.data import Data, HeteroData

import hopd.pyg

DAYS = 730
TEXT_WIDTH = 300  # That of the word vectors in RelBench's examples.


def products(nodes: int, batches: int) -> dict[str, Any]:
    return {
        "data": Data(**standard.arrays(nodes)),
        "num_neighbors": standard.FANOUTS,
        "input_nodes": standard.seeds(nodes, batches),
        "batch_size": standard.BATCH_SIZE,
    }


def table(rows: int, numbers: int, categories: int, dates: int = 0, texts: int = 0) -> Any:
    """A TensorFrame with so many columns of each kind."""
    from torch_frame import TensorFrame, stype
    from torch_frame.data import MultiEmbeddingTensor

    counts = {
        stype.numerical: numbers,
        stype.categorical: categories,
        stype.timestamp: dates,
        stype.embedding: texts,
    }
    columns = {
        stype.numerical: torch.rand(rows, numbers),
        stype.categorical: torch.randint(20, (rows, categories)),
        stype.timestamp: torch.randint(12, (rows, dates, 7)),
        stype.embedding: MultiEmbeddingTensor(
            rows, texts, torch.rand(rows, texts * TEXT_WIDTH), torch.arange(texts + 1) * TEXT_WIDTH
        ),
    }
    names = {kind: [f"{kind}{i}" for i in range(count)] for kind, count in counts.items() if count}
    return TensorFrame({kind: columns[kind] for kind in names}, names)


def skewed(count: int, size: int, power: int) -> Tensor:
    return torch.randperm(count)[(torch.rand(size).double() ** power * count).long()]


def shop(purchases: int, batches: int) -> dict[str, Any]:
    """Tables in the proportions of RelBench's rel-hm, joined as its make_pkey_fkey_graph does."""
    customers, articles = purchases // 11, purchases // 140
    data = HeteroData()
    data["customer"].tf = table(customers, numbers=1, categories=4)
    data["article"].tf = table(articles, numbers=6, categories=12, texts=1)
    data["purchase"].tf = table(purchases, numbers=1, categories=1, dates=1)
    data["purchase"].time = torch.randint(DAYS, (purchases,)).sort().values
    for name, count, power in ("customer", customers, 2), ("article", articles, 3):
        keys = torch.stack([torch.arange(purchases), skewed(count, purchases, power)])
        data["purchase", f"f2p_{name}", name].edge_index = keys
        data[name, f"rev_f2p_{name}", "purchase"].edge_index = keys.flip(0)
    seeds = 512 * batches
    return {
        "data": data,
        "num_neighbors": [128, 64],
        "input_nodes": {
            name: torch.randint(data[name].num_nodes, (seeds,)) for name in ("customer", "article")
        },
        "input_time": torch.randint(DAYS // 2, DAYS, (seeds,)),
        "time_attr": "time",
        "batch_size": 512,
    }


def compare(job: str, arguments: dict[str, Any], repeats: int) -> None:
    loaders = {
        "PyG": torch_geometric.loader.NeighborLoader(**arguments, shuffle=True),
        "hopd": hopd.pyg.NeighborLoader(**arguments, shuffle=True),
    }
    times: dict[str, list[float]] = {name: [] for name in loaders}
    for _ in range(1 + repeats):
        for name, loader in loaders.items():
            start = time.perf_counter()
            nodes = [batch.num_nodes for batch in loader]
            times[name].append(1000 * (time.perf_counter() - start) / len(nodes))
    print(f"{job}: {sum(nodes) // len(nodes):,} nodes a batch")
    for name, each in times.items():
        print(f"  {name:5} {standard.spread(each[1:], 1)} ms")
    ratios = [ours / theirs for theirs, ours in zip(*times.values(), strict=True)]
    print(f"  hopd takes {standard.spread(ratios[1:])} of PyG's time")


def main() -> None:
    flags = standard.parser(__doc__)
    flags.add_argument("job", choices=["standard", "relational"])
    flags.add_argument("--batches", type=int, default=32)
    arguments = flags.parse_args()
    standard.use_cores(1)
    torch.manual_seed(0)
    with hopd.start("cpu", threads=1):
        if arguments.job == "standard":
            compare("standard", products(arguments.nodes, arguments.batches), arguments.repeats)
            return
        job = shop(2 * arguments.nodes, arguments.batches)
        for seeds in job["input_nodes"].items():
            compare(f"{seeds[0]}s", job | {"input_nodes": seeds}, arguments.repeats)


if __name__ == "__main__":
    main()
