"""GraphSAGE on blocks, with the features aggregated in the daemon.

python graphsage_blocks.py

Or on several processes, which share the machine's daemon and its one copy of the graph:

hopd &
torchrun --standalone --nproc-per-node 2 graphsage_blocks.py
"""

import argparse
import os
from pathlib import Path

import citations
import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

import hopd
from hopd.torch import BlockBatch, BlockLoader, GraphSAGE, graphed, infer


def load(client: hopd.Client, data: citations.Citations) -> hopd.Graph:
    """Processes that load the same content share one copy."""
    return client.load(
        "citations",
        data.edge_index,
        features=data.x,
        labels=data.y,
        splits={"train": data.train_mask},
        temporary=True,
    )


def train(graph: hopd.Graph, epochs: int, device: str) -> Tensor:
    """Returns each node's likeliest class."""
    is_shared = dist.is_initialized()
    loader = BlockLoader(
        graph,
        [10, 10],
        "train",
        batch_size=64,
        shuffle=True,
        aggregate="mean",
        dtype=torch.float32 if device == "cpu" else torch.bfloat16,
        pad=True,
        device=device,
        rank=dist.get_rank() if is_shared else None,
        world_size=dist.get_world_size() if is_shared else None,
    )
    sage = GraphSAGE(graph.node_attrs["x"].shape[1], 64, 2, citations.CLASSES).to(device)
    model = DistributedDataParallel(sage) if is_shared else sage
    optimizer = torch.optim.Adam(sage.parameters(), lr=0.01, capturable=device != "cpu")

    def step(batch: BlockBatch) -> None:
        optimizer.zero_grad()
        torch.autograd.backward(torch.nn.functional.cross_entropy(model(batch), batch.y))
        optimizer.step()

    # DDP needs a longer warm-up before a capture than `graphed` gives it.
    run = step if is_shared else graphed(step)
    for _ in range(epochs):
        for batch in loader:
            run(batch)
    scores: Tensor = infer(sage, graph)
    return scores.argmax(1).cpu()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="GraphSAGE on blocks")
    parser.add_argument("--cora", type=Path, help="Cora's folder; by default a graph is generated")
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    has_gpus = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    device = f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if has_gpus else "cpu"
    if has_gpus:
        torch.cuda.set_device(device)
    if dist.is_torchelastic_launched():
        dist.init_process_group("nccl" if has_gpus else "gloo")
    torch.manual_seed(0)
    data = citations.load(arguments.cora)
    client = hopd.connect() if dist.is_initialized() else hopd.start(device)
    is_right = train(load(client, data), arguments.epochs, device) == data.y
    print(f"accuracy {is_right[~data.train_mask].float().mean():.3f}\n", end="", flush=True)
    if dist.is_initialized():
        dist.barrier()
        dist.destroy_process_group()
