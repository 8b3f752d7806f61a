"""What will a user buy next? A typed, temporal model that sees only what came before."""

import argparse

import torch
from torch_geometric.data import HeteroData
from torch_geometric.nn import GraphSAGE, to_hetero
from torch_geometric.transforms import ToUndirected

from hopd.pyg import LinkNeighborLoader

BUYS = "user", "buys", "item"
USERS, ITEMS, KINDS, PURCHASES = 500, 400, 8, 30_000


def generate() -> HeteroData:
    """Each user keeps to one kind of item, and moves on to the next kind twice."""
    users, times = torch.randint(USERS, (PURCHASES,)), torch.arange(PURCHASES)
    kinds = (users + 3 * times // PURCHASES) % KINDS
    items = kinds + KINDS * torch.randint(ITEMS // KINDS, (PURCHASES,))
    data = HeteroData()
    data["user"].x = torch.ones(USERS, 1)
    data["item"].x = torch.eye(KINDS)[torch.arange(ITEMS) % KINDS]
    data[BUYS].edge_index = torch.stack([users, items])
    data[BUYS].time = times
    return ToUndirected()(data)


def loader_of(data: HeteroData, purchases: slice) -> LinkNeighborLoader:
    return LinkNeighborLoader(
        data,
        [5, 2],
        edge_label_index=(BUYS, data[BUYS].edge_index[:, purchases]),
        edge_label_time=data[BUYS].time[purchases] - 1,  # So no purchase predicts itself.
        time_attr="time",
        temporal_strategy="last",
        neg_sampling="triplet",
        batch_size=512,
        shuffle=True,
    )


def train(data: HeteroData, epochs: int, device: str) -> float:
    """Returns how often one of the last purchases scores above a random item."""
    model = to_hetero(GraphSAGE((-1, -1), 32, 2), data.metadata()).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    def margins(batch: HeteroData) -> torch.Tensor:
        batch = batch.to(device)
        hidden = model(batch.x_dict, batch.edge_index_dict)
        items = (
            hidden["item"][batch["item"].dst_pos_index]
            - hidden["item"][batch["item"].dst_neg_index]
        )
        return torch.sum(hidden["user"][batch["user"].src_index] * items, 1)

    earlier, later = loader_of(data, slice(-3000)), loader_of(data, slice(-3000, None))
    for _ in range(epochs):
        for batch in earlier:
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.softplus(-margins(batch)).mean())
            optimizer.step()
    with torch.no_grad():
        return float((torch.cat([margins(batch) for batch in later]) > 0).float().mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    share = train(generate(), parser.parse_args().epochs, device)
    print(f"a purchase beats a random item {share:.0%} of the time, on {device}")
