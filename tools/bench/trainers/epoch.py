"""On a GPU: what an epoch of GraphSAGE loses to the loader, against batches prepared beforehand."""

import copy
import time
from collections.abc import Iterable
from typing import Any

import standard
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import hopd
from hopd.pyg import NeighborLoader


def feeds_of(nodes: int, batches: int) -> dict[str, Iterable[Data]]:
    """Returns a source of batches for each way to write the training script."""
    data = Data(**standard.arrays(nodes))
    graph = hopd.start("cuda").load("standard", data, temporary=True)
    features_on_gpu = copy.copy(data).to("cuda", "x", "y")
    seeds = standard.seeds(nodes, batches)

    def loader(source: Any, **options: Any) -> NeighborLoader:
        return NeighborLoader(
            source, standard.FANOUTS, seeds, batch_size=standard.BATCH_SIZE, shuffle=True, **options
        )

    return {
        "prepared": list(loader(graph)),
        "Data on the host": loader(data),
        "x and y on the GPU": loader(features_on_gpu),
        "x and y on the GPU, device=cuda": loader(features_on_gpu, device="cuda"),
        "Data on the host, device=cuda": loader(data, device="cuda"),
        "hopd.Graph": loader(graph),
        "hopd.Graph, copy=False": loader(graph, copy=False),
    }


def main() -> None:
    flags = standard.parser(__doc__)
    flags.add_argument("--batches", type=int, default=192, help="By default as in ogbn-products")
    flags.add_argument("--read-loss", action="store_true", help="Waits for the GPU in each step")
    arguments = flags.parse_args()
    feeds = feeds_of(arguments.nodes, arguments.batches)
    model = GraphSAGE(*standard.SIZES).cuda()
    optimizer = torch.optim.Adam(model.parameters())

    def milliseconds_a_step(batches: Iterable[Data]) -> float:
        torch.cuda.synchronize()
        start, steps = time.perf_counter(), 0
        for each in batches:
            batch = each.to("cuda")
            optimizer.zero_grad()
            loss = standard.loss_in_pyg(model, batch)
            torch.autograd.backward(loss)
            optimizer.step()
            if arguments.read_loss:
                loss.item()
            steps += 1
        torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - start) / steps

    # The feeds take turns, so that a drift in the clocks falls on all alike.
    rounds = [
        {name: milliseconds_a_step(feed) for name, feed in feeds.items()}
        for _ in range(1 + arguments.repeats)
    ][1:]
    print(torch.cuda.get_device_name())
    for name in feeds:
        ratios = [each[name] / each["prepared"] for each in rounds]
        step = standard.spread([each[name] for each in rounds])
        print(f"{name:32} {step} ms a step, {standard.spread(ratios, 3)} times")


if __name__ == "__main__":
    main()
