"""HeteroData, against PyG's own loaders."""

import numpy as np
import pytest
from harness import public_data

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from torch_geometric.data import HeteroData  # noqa: E402
from torch_geometric.transforms import ToUndirected  # noqa: E402

import hopd.pyg  # noqa: E402

pytestmark = [
    pytest.mark.usefixtures("client"),
    pytest.mark.skipif(not pyg.typing.WITH_PYG_LIB, reason="no pyg-lib to compare with"),
    pytest.mark.filterwarnings("ignore:Using 'NeighborSampler' without"),
]

LINKS = "person", "in", "crime"


def data_of(ends):
    random = torch.Generator().manual_seed(0)
    data = HeteroData()
    for name, ids in zip(LINKS[::2], ends, strict=True):
        count = int(ids.max()) + 1
        data[name].x = torch.rand(count, 3, generator=random)
        data[name].time = torch.randperm(count, generator=random)
    data[LINKS].edge_index = ends
    data[LINKS].edge_time = torch.randperm(ends.size(1), generator=random)
    data = ToUndirected()(data)
    data["person", "knows", "person"].edge_index = torch.randint(
        data["person"].num_nodes, (2, 500), generator=random
    )
    return data


def crime():
    rows = np.loadtxt(public_data("konect-crime/out.moreno_crime_crime"), np.int64, comments="%")
    return data_of(torch.from_numpy(rows.T - 1).contiguous())


def generated():
    ends = np.random.default_rng(0).integers([[200], [90]], size=(2, 700))
    return data_of(torch.from_numpy(ends))


def in_order(batch):
    """Every field, with nodes named by tree and id, and nodes and edges sorted."""
    names = {key: store.get("batch", 0) * 2**32 + store.n_id for key, store in batch.node_items()}
    fields = batch.to_dict()
    for key, store in batch.node_items():
        order = torch.from_numpy(np.lexsort([names[key]]))
        fields[key] |= {
            name: store[name][order] for name in ("x", "time", "n_id", "batch") if name in store
        }
        fields[key] |= {name: names[key][store[name]] for name in store if name.endswith("_index")}
    for key, store in batch.edge_items():
        for name in {"edge_index", "edge_label_index"} & set(store):
            fields[key][name] = torch.stack(
                [names[key[0]][store[name][0]], names[key[2]][store[name][1]]]
            )
        order = torch.from_numpy(
            np.lexsort([*([store.e_id] if "e_id" in store else []), *fields[key]["edge_index"]])
        )
        fields[key] |= {
            name: fields[key][name][..., order]
            for name in ("edge_index", "e_id", "edge_time")
            if name in store
        }
    return {key: each for key, each in fields.items() if each}


def assert_as_pygs(client, kind, data, *arguments, **options):
    theirs = list(getattr(pyg.loader, kind)(data, *arguments, batch_size=64, **options))
    assert sum(batch.num_edges for batch in theirs) > 0
    for source in data, client.load("g", data, time=options.get("time_attr"), temporary=True):
        loader = getattr(hopd.pyg, kind)(source, *arguments, batch_size=64, **options)
        for ours, their in zip(loader, theirs, strict=True):
            assert ours.metadata() == their.metadata()
            torch.testing.assert_close(in_order(ours), in_order(their), rtol=0, atol=0)


@pytest.mark.parametrize("dataset", [generated, crime])
def test_whole_neighbourhoods_equal_pygs(client, dataset):
    data = dataset()
    assert_as_pygs(client, "NeighborLoader", data, [-1, -1, -1], "crime")
    fanouts = dict(zip(data.edge_types, [[-1, 0], [-1, -1], [0, -1]], strict=True))
    some = "person", data["person"].time % 3 == 0
    assert_as_pygs(client, "NeighborLoader", data, fanouts, some)
    assert_as_pygs(client, "NeighborLoader", data, fanouts, some, disjoint=True)
    for kind in "induced", "bidirectional":
        assert_as_pygs(client, "NeighborLoader", data, [-1, -1], some, subgraph_type=kind)


@pytest.mark.parametrize("dataset", [generated, crime])
def test_temporal_batches_equal_pygs(client, dataset):
    data = dataset()
    assert_as_pygs(client, "NeighborLoader", data, [-1, -1], "crime", time_attr="time")
    times = torch.arange(data["person"].num_nodes) * 2
    fanouts = {key: [-1, -1] if key[1] == "knows" else [2, 2] for key in data.edge_types}
    assert_as_pygs(
        client,
        "NeighborLoader",
        data,
        fanouts,
        "person",
        times,
        time_attr="edge_time",
        temporal_strategy="last",
    )


@pytest.mark.parametrize("dataset", [generated, crime])
def test_links_equal_pygs(client, dataset):
    data = dataset()
    assert_as_pygs(client, "LinkNeighborLoader", data, [-1], LINKS)
    links, times = data[LINKS].edge_index[:, :100], data[LINKS].edge_time[:100]
    assert_as_pygs(
        client,
        "LinkNeighborLoader",
        data,
        [-1, -1],
        (LINKS, links),
        times % 2,
        times,
        time_attr="edge_time",
    )


@pytest.mark.parametrize("mode", ["binary", "triplet"])
def test_negatives_come_in_pygs_fields(mode):
    data = generated()
    options = {"neg_sampling": {"mode": mode, "amount": 2}, "disjoint": True, "batch_size": 50}
    ours, theirs = (
        next(iter(each.LinkNeighborLoader(data, [0], LINKS, **options))).to_dict()
        for each in (hopd.pyg, pyg.loader)
    )
    for batch in ours, theirs:
        for name in LINKS[::2]:
            batch[name] |= {key: batch[name][key][:50] for key in ("x", "time", "n_id")}
    torch.testing.assert_close(
        *({key: each for key, each in batch.items() if each} for batch in (ours, theirs))
    )


def test_a_relation_without_a_fanout_is_named():
    with pytest.raises(hopd.ArgumentError, match="lacks the relation 'crime:rev_in:person'"):
        hopd.pyg.NeighborLoader(generated(), {LINKS: [1]}, "crime")
