"""On the CPU: the standard job through the daemon, beside pyg-lib's sampler or DGL's."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import standard
import torch
from torch import Tensor

import hopd

TIME_SPAN = 1_000_000

# Samples an epoch, and gives each batch's count of edges.
Sampler = Callable[[Tensor], Iterable[int]]


def pyg_lib_sampler(graph: hopd.Graph, way: str) -> Sampler:
    import pyg_lib

    csc = graph.csc()
    offsets, sources = (
        torch.from_numpy(each.astype("int64")) for each in (csc.offsets, csc.sources)
    )
    options: dict[str, Any] = {"csc": True, "disjoint": way in ("disjoint", "temporal", "latest")}
    order = slice(None) if csc.edge_ids is None else csc.edge_ids
    if way == "weighted":
        options["edge_weight"] = torch.tensor(graph.edge_attr("weight")[order])
    if graph.time_attr is not None:
        options["edge_time"] = torch.tensor(graph.edge_attr("time")[order])
        options["temporal_strategy"] = "last" if way == "latest" else "uniform"

    def sample(seeds: Tensor) -> Iterator[int]:
        for batch in torch.split(seeds, standard.BATCH_SIZE):
            times = None if graph.time_attr is None else times_of(batch)
            drawn = pyg_lib.sampler.neighbor_sample(
                offsets, sources, batch, standard.FANOUTS, seed_time=times, **options
            )
            yield len(drawn[0])

    return sample


def dgl_sampler(edge_index: Tensor, threads: int) -> Sampler:
    import dgl

    dgl.utils.set_num_threads(threads)
    graph = dgl.graph(tuple(edge_index.long())).formats("csc")
    sampler = dgl.dataloading.NeighborSampler(standard.FANOUTS[::-1])

    def sample(seeds: Tensor) -> Iterator[int]:
        for batch in torch.split(seeds, standard.BATCH_SIZE):
            yield sum(block.num_edges() for block in sampler.sample_blocks(graph, batch)[2])

    return sample


def dgl_loader(graph: hopd.Graph) -> Sampler:
    from hopd.dgl import DataLoader, NeighborSampler

    def sample(seeds: Tensor) -> Iterator[int]:
        sampler = NeighborSampler(standard.FANOUTS[::-1])
        for *_, blocks in DataLoader(graph, seeds, sampler, batch_size=standard.BATCH_SIZE):
            yield sum(block.num_edges() for block in blocks)

    return sample


def stream(graph: hopd.Graph, way: str) -> Sampler:
    def sample(seeds: Tensor) -> Iterator[int]:
        options: dict[str, Any] = {"strategy": way} if way in ("weighted", "latest") else {}
        times = None if graph.time_attr is None else times_of(seeds)
        for batch in graph.stream(
            seeds,
            standard.FANOUTS,
            edge_ids=True,
            disjoint=way == "disjoint",
            seed_times=times,
            **options,
        ):
            yield len(batch.row)

    return sample


def times_of(seeds: Tensor) -> Tensor:
    return TIME_SPAN // 2 + seeds % (TIME_SPAN // 2)


def values_for(way: str, edges: int) -> dict[str, Any]:
    if way == "weighted":
        return {
            "edge_attrs": {"weight": torch.randint(1, 1001, (edges,)).float()},
            "weight": "weight",
        }
    if way in ("temporal", "latest"):
        return {"edge_attrs": {"time": torch.randint(TIME_SPAN, (edges,))}, "time": "time"}
    return {}


def main() -> None:
    flags = standard.parser(__doc__)
    flags.add_argument("peer", choices=["pyg-lib", "dgl"])
    ways = ["uniform", "disjoint", "temporal", "latest", "weighted"]
    flags.add_argument("--way", choices=ways, default="uniform", help="Beside pyg-lib")
    flags.add_argument("--threads", type=int, default=1)
    flags.add_argument("--batches", type=int, default=32)
    arguments = flags.parse_args()
    standard.use_cores(arguments.threads)
    edge_index = standard.edge_index(arguments.nodes)
    client = hopd.start("cpu", threads=arguments.threads)
    graph = client.load(
        "standard",
        edge_index,
        num_nodes=arguments.nodes,
        temporary=True,
        **values_for(arguments.way, edge_index.size(1)),
    )
    if arguments.peer == "dgl":
        samplers = {"dgl": dgl_sampler(edge_index, arguments.threads), "hopd": dgl_loader(graph)}
    else:
        samplers = {
            "pyg-lib": pyg_lib_sampler(graph, arguments.way),
            "hopd": stream(graph, arguments.way),
        }
    seeds = standard.seeds(arguments.nodes, arguments.batches)

    rates: dict[str, list[float]] = {name: [] for name in samplers}
    sizes = {}
    for _ in range(1 + arguments.repeats):
        for name, sampler in samplers.items():
            start = time.perf_counter()
            counts = list(sampler(seeds))
            rates[name].append(sum(counts) / (time.perf_counter() - start) / 1e6)
            sizes[name] = sum(counts) // len(counts)
    for name, each in rates.items():
        print(f"{name:8} {standard.spread(each[1:], 1)} million edges/s, {sizes[name]:,} a batch")
    ratios = [ours / theirs for theirs, ours in zip(*rates.values(), strict=True)]
    print(f"hopd is {standard.spread(ratios[1:])} times as fast, on {arguments.threads} thread(s)")


if __name__ == "__main__":
    main()
