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


def test_fanouts_may_be_keyed_by_pygs_strings():
    data = generated()
    by_tuple = {each: [i] for i, each in enumerate(data.edge_types)}
    by_text = {"__".join(key): each for key, each in by_tuple.items()}
    first, second = (
        next(iter(hopd.pyg.NeighborLoader(data, each, "person", batch_size=9, seed=1))).to_dict()
        for each in (by_tuple, by_text)
    )
    torch.testing.assert_close(*({k: v for k, v in b.items() if v} for b in (first, second)))


def test_links_may_be_of_a_relation_that_the_graph_lacks():
    data = generated()
    data["person"].batch = torch.arange(data["person"].num_nodes)
    links = ("person", "solves", "crime"), torch.tensor([[0, 5], [2, 3]])
    ours, theirs = (
        next(iter(each.LinkNeighborLoader(data, [-1], links, batch_size=2)))
        for each in (hopd.pyg, pyg.loader)
    )
    assert ours.edge_index_dict.keys() == theirs.edge_index_dict.keys()
    torch.testing.assert_close(ours[links[0]].to_dict(), theirs[links[0]].to_dict())
    assert ours["person"].batch.tolist() == ours["person"].n_id.tolist()
    assert sorted(ours["person"].batch) == sorted(theirs["person"].batch)


@pytest.mark.parametrize(
    ("relation", "reverse", "named"),
    [(("a", "to", "b"), ("b", "to", "a"), None), (("a", "of", "a"), ("a", "by", "a"), "by")],
)
def test_a_links_reverse_is_kept_out_under_any_name(relation, reverse, named):
    data = HeteroData(a={"num_nodes": 2}, b={"num_nodes": 2})
    data[relation].edge_index = torch.tensor([[0], [1]])
    data[reverse].edge_index = torch.tensor([[1, 0], [0, 0]])
    options = {"exclude": "reverse", "reverse_relation": named}
    [batch] = hopd.pyg.LinkNeighborLoader(data, [-1], relation, **options)
    assert (batch[relation].e_id.tolist(), batch[reverse].e_id.tolist()) == ([], [1])


def test_more_attributes_than_a_sample_gathers_still_come():
    data = HeteroData(a={"num_nodes": 2})
    for i in range(130):
        data["a", f"r{i}", "a"].update(
            {
                "edge_index": torch.tensor([[0], [1]]),
                "w": torch.tensor([i]),
                "v": torch.tensor([-i]),
            }
        )
    [batch] = hopd.pyg.NeighborLoader(data, [1], ("a", [1]))
    assert [(int(each.w), int(each.v)) for each in batch.edge_stores] == [
        (i, -i) for i in range(130)
    ]


def test_what_would_leak_an_answer_is_refused():
    data = generated()
    with pytest.raises(hopd.ArgumentError, match="exclude='reverse'"):
        hopd.pyg.LinkNeighborLoader(data, [1], LINKS, exclude="self", subgraph_type="bidirectional")
    data[LINKS].time = data[LINKS].edge_time
    with pytest.raises(hopd.ArgumentError, match="both nodes and edges have 'time'"):
        hopd.pyg.NeighborLoader(data, [1], "crime", time_attr="time")


def test_a_graph_without_edges_gives_its_links():
    links = torch.tensor([[0, 5], [2, 3]])
    [batch] = hopd.pyg.LinkNeighborLoader(pyg.data.Data(num_nodes=9), [], links, batch_size=2)
    assert batch.n_id[batch.edge_label_index].tolist() == links.tolist()


def test_a_graph_without_relations_and_a_column_of_seeds_give_batches():
    data = HeteroData({"a:b": {"x": torch.arange(9), "time": torch.arange(9)}})
    seeds = "a:b", torch.tensor([[4], [2]])
    for time_attr in None, "time":
        [batch] = hopd.pyg.NeighborLoader(data, [2], seeds, batch_size=2, time_attr=time_attr)
        assert (batch.metadata(), batch["a:b"].x.tolist()) == ((["a:b"], []), [4, 2])


def test_fanouts_of_unequal_length_are_refused_in_pygs_words():
    data = generated()
    fanouts = {key: [1] * (i + 1) for i, key in enumerate(data.edge_types)}
    with pytest.raises(hopd.ArgumentError, match="hops must be the same across all"):
        hopd.pyg.NeighborLoader(data, fanouts, "crime")
