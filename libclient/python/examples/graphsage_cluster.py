"""GraphSAGE on a graph that is split over the job's machines. On each of them, run:

torchrun --nnodes 2 --rdzv-backend c10d --rdzv-endpoint node0 graphsage_cluster.py

graphsage_slurm.sh runs it under Slurm, and graphsage_ray.py under Ray.
"""

import os
from typing import Any

import citations
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

import hopd
from hopd.torch import BlockLoader, GraphSAGE


def load(client: hopd.Client) -> hopd.Graph:
    """A real job would read only its own share."""
    data, rank, count = citations.load(None), dist.get_rank(), dist.get_world_size()
    nodes = torch.arange(len(data.y)).tensor_split(count)[rank]
    return client.load_together(
        "g",
        data.edge_index.tensor_split(count, dim=1)[rank],
        features=(nodes, data.x[nodes]),
        labels=(nodes, data.y[nodes]),
        splits={"train": nodes[data.train_mask[nodes]]},
    )


def train(graph: hopd.Graph, device: str) -> None:
    shares: dict[str, Any] = {"rank": dist.get_rank(), "world_size": dist.get_world_size()}
    loader = BlockLoader(
        graph, [10, 10], "train", batch_size=64, shuffle=True, seed=0, device=device, **shares
    )
    sage = GraphSAGE(graph.node_attrs["x"].shape[1], 64, 2, citations.CLASSES).to(device)
    model = DistributedDataParallel(sage)
    optimizer = torch.optim.Adam(sage.parameters(), lr=0.01)
    for epoch in range(3):
        for batch in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(batch), batch.y)
            torch.autograd.backward(loss)
            optimizer.step()
        if dist.get_rank() == 0:
            print(f"epoch {epoch}: loss {loss.item():.6f}", flush=True)


def main() -> None:
    """One trainer's work, once it has its process group and any GPU."""
    device = f"cuda:{torch.cuda.current_device()}" if dist.get_backend() == "nccl" else "cpu"
    torch.manual_seed(0)
    client = hopd.start_cluster()
    if dist.get_rank() == 0:
        print(f"daemons: {client.num_ranks}", flush=True)
    train(load(client), device)
    dist.barrier()


if __name__ == "__main__":
    has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    if has_gpus:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if has_gpus else "gloo")
    main()
    dist.destroy_process_group()
