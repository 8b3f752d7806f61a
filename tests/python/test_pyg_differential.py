"""Random graphs, arguments and edits, which must give PyG's batches wherever no draw is random."""

import copy
import random
from itertools import chain

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from torch_geometric.data import Data, HeteroData  # noqa: E402
from torch_geometric.transforms import ToSparseTensor  # noqa: E402

import hopd.pyg  # noqa: E402

pytestmark = [
    pytest.mark.usefixtures("client"),
    pytest.mark.skipif(not pyg.typing.WITH_PYG_LIB, reason="no pyg-lib to compare with"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

RELATIONS = [("a", "to", "b:c"), ("b:c", "rev_to", "a"), ("a", "near", "a"), ("d", "of", "a")]

ATTRIBUTES = {
    "wide": lambda count: torch.rand(count, 5),
    "half": lambda count: torch.rand(count, 2, 3).bfloat16(),
    "flags": lambda count: torch.rand(count) > 0.5,
    "strided": lambda count: torch.rand(4, count).T,
    "array": lambda count: np.arange(2 * count, dtype=np.int16).reshape(count, 2),
    "learnt": lambda count: torch.rand(count, 2, requires_grad=True),
    "pair_index": lambda count: torch.randint(9, (2, count)),
    "empty": lambda count: torch.empty(count, 0),
}
OF_NODES = {*ATTRIBUTES, "x", "time", "extra", "n_id", "batch"}
OF_EDGES = {*(f"edge_{name}" for name in [*ATTRIBUTES, "time", "index"]), "e_id"}


def fill(store, count, choose, prefix):
    for name in choose.sample(sorted(ATTRIBUTES), choose.randint(0, 4)):
        if name != "pair_index" or not isinstance(store._key, str):  # A node type has no such rows.
            store[prefix + name] = ATTRIBUTES[name](count)


def random_graph(choose, times):
    is_typed = choose.random() < 0.5
    data = HeteroData() if is_typed else Data()
    counts = {name: choose.randint(2, 20) for name in (["a", "b:c", "d"] if is_typed else [None])}
    for name, count in counts.items():
        store = data[name] if is_typed else data
        if choose.random() < 0.7:
            store.x = torch.rand(count, 3)
        else:
            store.num_nodes = count
        fill(store, count, choose, "")
        if times == "time":
            store.time = torch.randperm(count) * 3
    for key in choose.sample(RELATIONS, choose.randint(3, 4)) if is_typed else [(None,) * 3]:
        # More edges than nodes, by which PyG tells their attributes apart.
        count = choose.randint(21, 60)
        store = data[key] if is_typed else data
        store.edge_index = torch.stack([torch.randint(counts[end], (count,)) for end in key[::2]])
        fill(store, count, choose, "edge_")
        if times == "edge_time":
            store.edge_time = torch.randperm(count)
    data.title, data.scale = "graph", torch.tensor(2.0)
    return data


def random_batching(choose, count):
    order = choose.sample(range(count), choose.randint(1, count))
    return choose.choice(
        [
            {"batch_size": choose.randint(1, 9), "drop_last": choose.random() < 0.3},
            {"batch_size": choose.randint(1, 9), "sampler": order},
            {"batch_sampler": [order[:1], *filter(None, [order[1:4], order[4:]])]},
        ]
    )


def target_types(data):
    """pyg-lib reads out of bounds for seeds of any other."""
    return [key[2] for key in data.edge_types]


def random_seeds(choose, data, times):
    name = choose.choice(target_types(data)) if isinstance(data, HeteroData) else None
    total = (data[name] if name else data).num_nodes
    some = torch.randperm(total)[: choose.randint(1, total)]
    mask = torch.isin(torch.arange(total), some)
    nodes = choose.choice([None, some, some.tolist(), mask])
    count = total if nodes is None else len(some)
    options = {"input_nodes": (name, nodes) if name else nodes}
    if times == "edge_time" or (times and choose.random() < 0.5):
        options["input_time"] = torch.randint(60, (count,))
    if nodes is not None and choose.random() < 0.3:
        options["input_id"] = torch.randperm(count) + 100
    return options | random_batching(choose, count)


def random_links(choose, data, times):
    key = None
    if isinstance(data, HeteroData):
        key = choose.choice([each for each in data.edge_types if each[0] in target_types(data)])
    ends = (data[key] if key else data).edge_index
    links = choose.choice([None, ends[:, torch.randperm(ends.size(1))[:9]]])
    count = (ends if links is None else links).size(1)
    options = {"edge_label_index": (key, links) if key else links}
    if times:
        options["edge_label_time"] = torch.randint(60, (count,))
    mode = choose.choice([None, "binary", "triplet"])
    if mode != "triplet" and choose.random() < 0.5:
        options["edge_label"] = torch.randint(3, choose.choice([(count,), (count, 2)]))
    if mode:
        # All the weight lies on each type's earliest node, so the negatives are not random.
        stores = [data[end] for end in key[::2]] if key else [data, data]
        earliest = [each.time.argmin() if times == "time" else 1 for each in stores]
        weights = [
            (torch.arange(s.num_nodes) == e).float() for s, e in zip(stores, earliest, strict=True)
        ]
        amount = choose.choice([1, 2] if mode == "triplet" else [0.4, 1, 2.5])
        options["neg_sampling"] = pyg.sampler.NegativeSampling(mode, amount, *weights)
    return options | random_batching(choose, count)


def random_draws(choose, data, times):
    is_latest = times == "edge_time" and choose.random() < 0.5
    hops = choose.randint(1, 3)

    def fanouts():
        return [choose.choice([-1, -1, 99, 0, *[2, 1] * is_latest]) for _ in range(hops)]

    by_relation = isinstance(data, HeteroData) and choose.random() < 0.5
    options = {
        "num_neighbors": {key: fanouts() for key in data.edge_types} if by_relation else fanouts(),
        "time_attr": times,
        "temporal_strategy": "last" if is_latest else "uniform",
        "disjoint": choose.random() < 0.3,
        "filter_per_worker": choose.choice([None, True, False]),
    }
    kinds = ["directional"] * 2 + ["bidirectional"]
    may_be_induced = not times and not options["disjoint"]
    options["subgraph_type"] = choose.choice(kinds + ["induced"] * may_be_induced)
    if choose.random() < 0.3:
        options["transform"] = mark
    if choose.random() < 0.3:
        options["transform_sampler_output"] = copy.copy
    return options


def mark(batch):
    batch.seen = True
    return batch


def edit(choose, data):
    """In the ways that torch counts, and in those that it does not."""
    store = choose.choice(data.node_stores)
    way = choose.choice(["in place", "data", "numpy", "inference", "set", "add", "delete"])
    if "x" not in store or way == "add":
        store.extra = torch.rand(store.num_nodes)
    elif way == "in place":
        store.x += 1
    elif way == "data":
        store.x.data.mul_(2)
    elif way == "numpy":
        store.x.numpy()[:] -= 3
    elif way == "inference":
        with torch.inference_mode():
            store.x.add_(5)
    elif way == "set":
        store.x = torch.rand(store.num_nodes, 7).double()
    else:
        store.pop("wide", None)


def in_order(fields, names, keys, counts):
    hops = (
        torch.arange(len(counts)).repeat_interleave(torch.tensor(counts)) if counts else keys[0] * 0
    )
    order = torch.from_numpy(np.lexsort([*keys, hops]))
    for name in fields.keys() & names:
        axis = -1 if "index" in name else 0
        fields[name] = fields[name].index_select(axis, order)


def fields_of(batch, is_merged):
    """With nodes named by tree and id, and each hop sorted: PyG leaves its order open."""
    is_typed = isinstance(batch, HeteroData)
    stores = {store._key if is_typed else None: dict(store) for store in batch.stores}
    names = {
        key: own.get("batch", torch.tensor(0)).long() * 1000 + own["n_id"]
        for key, own in stores.items()
        if "n_id" in own
    }
    for key, own in stores.items():
        own["kinds"] = {
            name: (each.dtype, each.requires_grad)
            for name, each in own.items()
            if torch.is_tensor(each)
        }
        if key in names:
            own["seeds"] = names[key][: own.get("batch_size", 0)]
            in_order(own, OF_NODES, [names[key]], own.get("num_sampled_nodes"))
            for name in own.keys() & {"src_index", "dst_pos_index", "dst_neg_index"}:
                own[name] = names[key][own[name]]
        if "adj_t" in own:
            targets, sources, values = (matrix := own.pop("adj_t")).coo()
            own["size"] = matrix.sizes()
            own["edge_index"] = torch.stack([sources, targets])
            own["values"] = values.sort().values
        for name in own.keys() & {"edge_index", "edge_label_index"}:
            types = key[::2] if is_typed else [None, None]
            own[name] = torch.stack(
                [names[end][row] for end, row in zip(types, own[name], strict=True)]
            )
        if is_merged:  # It also leaves open which of two merged edges keeps its id.
            for name in own.keys() & OF_EDGES - {"edge_index"}:
                own[name] = own[name].shape
        if "edge_index" in own:
            ids = [own["e_id"]] if "e_id" in own and not is_merged and "size" not in own else []
            parts = {"edge_index"} if is_merged or "size" in own else OF_EDGES
            in_order(own, parts, [*ids, *own["edge_index"]], None)
        if "size" in own:
            own["e_id"] = own["e_id"].sort().values
    return stores


def assert_equal(ours, theirs, where=()):
    assert type(ours) is type(theirs), where
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys(), where
        for name in ours:
            assert_equal(ours[name], theirs[name], (*where, name))
    elif torch.is_tensor(ours):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, msg=lambda m: f"{where}: {m}")
    else:
        assert ours == theirs, where


@pytest.mark.parametrize("seed", range(300))
def test_batches_are_pygs(seed):
    choose = random.Random(seed)
    torch.manual_seed(seed)
    times = choose.choice([None, None, "time", "edge_time"])
    data = random_graph(choose, times)
    kind = choose.choice(["NeighborLoader", "LinkNeighborLoader"])
    inputs = random_seeds if kind == "NeighborLoader" else random_links
    options = random_draws(choose, data, times) | inputs(choose, data, times)
    if kind == "NeighborLoader" and not times and choose.random() < 0.3:
        for store in data.edge_stores:
            for name in [
                each for each in store if each.startswith("edge_") and each != "edge_index"
            ]:
                del store[name]
            store.edge_weight = torch.rand(store.num_edges)
        data = ToSparseTensor()(data)
        options["subgraph_type"] = "directional"
    elif options["subgraph_type"] != "induced" and not times and choose.random() < 0.2:
        for store in data.edge_stores:
            store.edge_index = store.edge_index.int()

    ours, theirs = (getattr(each, kind)(data, **options) for each in (hopd.pyg, pyg.loader))
    assert len(ours) == len(theirs)
    is_merged = options["subgraph_type"] == "bidirectional"
    for our, their in chain([(ours([0]), theirs([0]))], zip(ours, theirs, strict=True)):
        assert type(our) is type(their)
        assert_equal(fields_of(our, is_merged), fields_of(their, is_merged))
        edit(choose, data)
