"""GraphSAGE on several processes, which share the machine's daemon and its one copy of the graph.

hopd &
torchrun --standalone --nproc-per-node 2 graphsage_ddp.py --checkpoint sage.pt

Stopped and run again, it carries on from its checkpoint with the batches it would have had.
"""

import argparse
import os
from pathlib import Path

import citations
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

import hopd
from hopd.pyg import NeighborLoader


def shared_graph(cora: Path | None) -> hopd.Graph:
    """One process of each machine reads the data. The others never hold a copy."""
    client = hopd.connect()
    name = "generated-citations" if cora is None else "cora"
    if os.environ["LOCAL_RANK"] == "0":
        client.load(name, Data(**citations.load(cora)._asdict()))
    dist.barrier()
    return client.graph(name)


def train(arguments: argparse.Namespace, device: str) -> None:
    graph = shared_graph(arguments.cora)
    loader = NeighborLoader(
        graph,
        [10, 10],
        input_nodes=graph.split("train"),
        batch_size=64,
        shuffle=True,
        rank=dist.get_rank(),
        world_size=dist.get_world_size(),
        device=device,
    )
    sage = GraphSAGE(graph.node_attrs["x"].shape[1], 64, 2, citations.CLASSES).to(device)
    optimizer = torch.optim.Adam(sage.parameters(), lr=0.01)
    parts = {"model": sage, "optimizer": optimizer, "loader": loader}
    checkpoint: Path | None = arguments.checkpoint
    if checkpoint and checkpoint.exists():
        for name, state in torch.load(checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)
    model = DistributedDataParallel(sage)

    steps = 0
    for epoch in range(loader.state_dict()["epoch"], arguments.epochs):
        for batch in loader:
            optimizer.zero_grad()
            scores = model(batch.x, batch.edge_index)[: batch.batch_size]
            loss = torch.nn.functional.cross_entropy(scores, batch.y[: batch.batch_size])
            torch.autograd.backward(loss)
            optimizer.step()
            progress = f"{batch.num_edges} edges, loss {loss.item():.4f}"
            print(f"rank {dist.get_rank()} epoch {epoch}: {progress}\n", end="", flush=True)
            if checkpoint and dist.get_rank() == 0:
                torch.save(
                    {name: part.state_dict() for name, part in parts.items()}, f"{checkpoint}~"
                )
                Path(f"{checkpoint}~").replace(checkpoint)
            if (steps := steps + 1) == arguments.stop_after:
                return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="GraphSAGE under torchrun")
    parser.add_argument("--cora", type=Path, help="Cora's folder; by default a graph is generated")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--checkpoint", type=Path, help="Saved after each step")
    parser.add_argument("--stop-after", type=int, metavar="STEPS", help="As if it were preempted")
    has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = f"cuda:{os.environ['LOCAL_RANK']}" if has_gpus else "cpu"
    if has_gpus:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if has_gpus else "gloo")
    torch.manual_seed(0)
    train(parser.parse_args(), device)
    dist.barrier()
    dist.destroy_process_group()
