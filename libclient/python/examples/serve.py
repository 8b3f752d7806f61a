"""Trains a temporal recommender, and then serves it while purchases stream in.

python serve.py --port 8080
curl 'localhost:8080/recommend?user=user7'
curl localhost:8080/buy --json '{"user": "ann", "item": "item3"}'
"""

import argparse
import asyncio
import contextlib
import datetime
import socket
from collections.abc import AsyncIterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from aiohttp import web
from torch import Tensor
from torch.utils.dlpack import from_dlpack
from torch_geometric.nn import SAGEConv

import hopd

USERS, ITEMS, KINDS, PURCHASES, DAYS = 500, 400, 8, 30_000, 90
BUYS, BOUGHT = "user:buys:item", "item:rev_buys:user"
RANDOM = np.random.default_rng(0)

# Training and serving draw with the same options, so the model sees the same kind of sample.
RECENT: dict[str, Any] = {
    "fanouts": {BOUGHT: [5]},
    "strategy": "latest",
    "window": datetime.timedelta(days=14),
    "strict": True,  # So no purchase predicts itself.
    "attrs": ["x"],
}


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc)


def generate(times: pd.DatetimeIndex) -> pd.DataFrame:
    """Each user keeps to one kind of item, and had another kind in each earlier month."""
    users = RANDOM.integers(USERS, size=len(times))
    kinds = (users - (now() - times).days // 30) % KINDS
    items = kinds + KINDS * RANDOM.integers(ITEMS // KINDS, size=len(times))
    names = {"user": [f"user{each}" for each in users], "item": [f"item{each}" for each in items]}
    return pd.DataFrame({**names, "time": times})


def load(client: hopd.Client, purchases: pd.DataFrame) -> hopd.Graph:
    ids = pd.Index([f"item{each}" for each in range(ITEMS)], name="id")
    items = pd.DataFrame(np.eye(KINDS)[np.arange(ITEMS) % KINDS], ids).add_prefix("kind")
    columns: dict[str, Any] = {"src": "user", "dst": "item", "time": "time"}
    return client.load(
        "shop", {BUYS: purchases}, undirected=True, features={"item": items}, **columns
    )


class Recommender(torch.nn.Module):
    """Scores an item for a user by the product of their vectors."""

    def __init__(self) -> None:
        super().__init__()
        self.of_items = torch.nn.Linear(KINDS, 32)
        self.of_history = SAGEConv(KINDS, 32, root_weight=False)

    def of_users(self, batch: hopd.Batch) -> Tensor:
        x = from_dlpack(batch.node_attrs["item"]["x"])
        edges = from_dlpack(batch.edge_index[BOUGHT])
        vectors: Tensor = self.of_history((x, None), edges, (len(x), len(batch.node["user"])))
        return vectors


def train(graph: hopd.Graph, purchases: pd.DataFrame) -> Recommender:
    model, x = Recommender(), torch.tensor(graph.node_attr("x", "item"))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    users = graph.to_index(purchases["user"], "user")
    items = torch.from_numpy(graph.to_index(purchases["item"], "item"))
    for rows in torch.split(torch.randperm(len(purchases)), 512):
        times = purchases["time"].iloc[rows]
        batch = graph.sample({"user": users[rows]}, seed_times=times, **RECENT)
        scores = model.of_users(batch) @ model.of_items(x).T
        optimizer.zero_grad()
        torch.autograd.backward(torch.nn.functional.cross_entropy(scores, items[rows]))
        optimizer.step()
    # The items' vectors go back into the graph, where any process that serves finds them.
    graph.update(node_attrs={"item": {"vector": model.of_items(x).detach()}})
    return model.requires_grad_(False)


def shop(live: hopd.Graph, model: Recommender) -> web.Application:
    vectors = torch.tensor(live.node_attr("vector", "item"))

    async def recommend(request: web.Request) -> web.Response:
        user = request.query.get("user", "")
        node = await asyncio.to_thread(live.to_index, user, "user", strict=False)
        if node < 0:
            raise web.HTTPNotFound(text=f"{user!r} has bought nothing yet")
        batch = await live.sample_async({"user": [node]}, seed_times=[now()], **RECENT)
        best = (vectors @ model.of_users(batch)[0]).topk(5).indices
        return web.json_response({"items": await asyncio.to_thread(live.to_ids, best, "item")})

    async def buy(request: web.Request) -> web.Response:
        try:
            event = await request.json()
            edges = {BUYS: [(event["user"], event["item"])]}  # A new user becomes a new node.
            await asyncio.to_thread(live.update, add_edges=edges, time=[now()])
        except (KeyError, TypeError, ValueError) as error:
            raise web.HTTPBadRequest(text=f'give a "user" and a known "item": {error}') from None
        return web.json_response({})

    async def stream_purchases() -> None:
        while True:
            events = {BUYS: generate(pd.DatetimeIndex([now()] * 100))}
            await asyncio.to_thread(live.update, add_edges=events, src="user", dst="item")
            await asyncio.sleep(0.1)

    async def while_serving(_: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(stream_purchases())
        yield
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task

    application = web.Application()
    application.add_routes([web.get("/recommend", recommend), web.post("/buy", buy)])
    application.cleanup_ctx.append(while_serving)
    return application


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A recommender on a live graph")
    parser.add_argument("--port", type=int, default=8080, help="0 takes any that is free")
    listener = socket.create_server(("127.0.0.1", parser.parse_args().port))
    past = generate(pd.date_range(now() - datetime.timedelta(DAYS), now(), PURCHASES))
    client = hopd.start("cpu")
    trained = train(load(client, past), past)
    print(f"serving on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(shop(client.graph("shop", follow=True), trained), sock=listener, print=None)
