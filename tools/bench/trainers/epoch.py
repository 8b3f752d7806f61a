"""On a GPU: what an epoch of GraphSAGE loses to the loader, against batches prepared beforehand."""

import time
from collections.abc import Iterable

import standard
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import hopd
from hopd.pyg import NeighborLoader


def main() -> None:
    flags = standard.parser(__doc__)
    flags.add_argument("--batches", type=int, default=192, help="By default as in ogbn-products")
    arguments = flags.parse_args()
    nodes = arguments.nodes
    graph = hopd.start("cuda").load(
        "standard",
        standard.edge_index(nodes),
        features=torch.rand(nodes, standard.FEATURES),
        labels=torch.randint(standard.CLASSES, (nodes,)),
        temporary=True,
    )
    model = GraphSAGE(standard.FEATURES, 256, len(standard.FANOUTS), standard.CLASSES).cuda()
    optimizer = torch.optim.Adam(model.parameters())

    def milliseconds_a_step(batches: Iterable[Data]) -> float:
        torch.cuda.synchronize()
        start, steps = time.perf_counter(), 0
        for batch in batches:
            optimizer.zero_grad()
            scores = model(
                batch.x,
                batch.edge_index,
                num_sampled_nodes_per_hop=batch.num_sampled_nodes,
                num_sampled_edges_per_hop=batch.num_sampled_edges,
            )
            seeds = slice(batch.batch_size)
            torch.autograd.backward(
                torch.nn.functional.cross_entropy(scores[seeds], batch.y[seeds])
            )
            optimizer.step()
            steps += 1
        torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start) / steps

    def loader(copy: bool) -> NeighborLoader:
        seeds = standard.seeds(nodes, arguments.batches)
        return NeighborLoader(
            graph, standard.FANOUTS, seeds, batch_size=standard.BATCH_SIZE, shuffle=True, copy=copy
        )

    feeds: dict[str, Iterable[Data]] = {
        "prepared": list(loader(copy=True)),
        "loader": loader(copy=True),
        "loader, copy=False": loader(copy=False),
    }
    # The feeds take turns, so that a drift in the clocks falls on all alike.
    rounds = [
        {name: milliseconds_a_step(feed) for name, feed in feeds.items()}
        for _ in range(1 + arguments.repeats)
    ][1:]
    print(torch.cuda.get_device_name())
    for name in feeds:
        extra = [100 * (each[name] / each["prepared"] - 1) for each in rounds]
        step = standard.spread([each[name] for each in rounds])
        print(f"{name:20} {step} ms a step, {standard.spread(extra, 1)}% more")


if __name__ == "__main__":
    main()
