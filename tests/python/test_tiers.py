"""A batch has the same bytes wherever its rows lie, and narrow rows widen alike everywhere."""

import json

import numpy as np
import pytest
from harness import wait_until

import hopd

torch = pytest.importorskip("torch")

from hopd.torch import BlockLoader  # noqa: E402

NODES, EDGES = 6000, 60_000
RANDOM = np.random.default_rng(1)
ENDS = (RANDOM.random((2, EDGES)) ** [[3], [1]] * NODES).astype(np.int64)


def floats(rows, *shape, dtype=np.float32):
    """Rows of very different sizes, among them a row of zeros."""
    values = RANDOM.standard_normal((rows, *shape))
    values *= 10 ** RANDOM.uniform(-3, 3, (rows, *[1] * len(shape)))
    values[5] = 0
    return values.astype(dtype)


NODE_ATTRS = {
    "x": floats(NODES, 100),
    "odd": floats(NODES, 3, 11),
    "wide": floats(NODES, 18, dtype=np.float64),
    "half": floats(NODES, 50, dtype=np.float16),
    "y": RANDOM.integers(47, size=NODES),
}
EDGE_ATTRS = {"e": floats(EDGES, 7)}
STORES = [
    {},
    dict.fromkeys(["x", "odd", "wide", "half", "e"], "int8"),
    {"x": "bfloat16", "odd": "float16", "wide": "bfloat16", "e": "float16"},
    {"x": "float16", "odd": "bfloat16", "wide": "float16", "half": "float16"},
]
TOPOLOGY = 800_000  # Its bytes, rounded up.
ON_DISK = f"memory.host_graphs = {TOPOLOGY + 100_000}"
ALL_ON_GPU = "small_jobs_on_cpu = false\n"

# Each is a device and a configuration.
HOMES = {
    "memory": ("cpu", ""),
    "disk": ("cpu", ON_DISK),
    "disk and cache": ("cpu", "memory.host_graphs = 2_400_000"),
    "ranks": ("cpu", None),
    "gpu": ("auto", ALL_ON_GPU),
    "gpu, pinned": ("auto", ALL_ON_GPU + "memory.gpu_graphs = 0"),
    "gpu, partly pinned": ("auto", ALL_ON_GPU + f"memory.gpu_graphs = {TOPOLOGY + 300_000}"),
    "gpu, disk": ("auto", ALL_ON_GPU + ON_DISK),
    "cpu beside a gpu, disk": ("auto", ON_DISK),
    "gpu, ranks": ("auto", None),
}


def widened(values, stored_as):
    """What docs/features.md says that a batch holds."""
    if stored_as is None:
        return values
    rows = values.astype(np.float32).reshape(len(values), -1)
    if stored_as == "int8":
        scale = np.abs(rows).max(1, keepdims=True) / np.float32(127)
        scale = (scale.view(np.uint32) & np.uint32(0xFFFFFF00)).view(np.float32)
        steps = rows / np.where(scale == 0, 1, scale)
        rows = (steps + np.copysign(np.float32(0.5), steps)).astype(np.int8) * scale
    else:
        rows = torch.from_numpy(rows).to(getattr(torch, stored_as)).float().numpy()
    return rows.astype(values.dtype).reshape(values.shape)


def load(client, store=None, name="g", **options):
    attrs = {"node_attrs": NODE_ATTRS, "edge_attrs": EDGE_ATTRS}
    return client.load(name, ENDS, store=store, overwrite=True, **attrs, **options)


def expect_gathered(graph, store, device="cpu", seeds=640):
    tables = {
        name: widened(each, store.get(name)) for name, each in (NODE_ATTRS | EDGE_ATTRS).items()
    }
    options = {"attrs": list(tables), "edge_ids": True, "device": device}
    lone = [graph.sample(each, [3, 2], **options) for each in ([7, 7, NODES - 1], [])]
    for batch in [*lone, *graph.stream(range(seeds), [5, 4], batch_size=64, **options)]:
        for name, table in tables.items():
            ids = np.array(batch.edge if name == "e" else batch.node)
            rows = np.array((batch.edge_attrs if name == "e" else batch.node_attrs)[name])
            assert (rows.dtype, rows.tobytes()) == (table.dtype, table[ids].tobytes()), name


def blocks_of(graph, features, aggregate, dtype):
    options = {"features": features, "aggregate": aggregate, "dtype": dtype, "attrs": ["odd", "e"]}
    loader = BlockLoader(graph, [4, 3], range(200), batch_size=40, seed=3, device="cpu", **options)
    return [
        each.contiguous().view(torch.uint8).numpy().tobytes()
        for batch in loader
        for each in (batch.x, batch.aggregated, batch.attrs["odd"], batch.blocks[1].attrs["e"])
        if each is not None
    ]


def attribute(daemon, name="x", graph="g"):
    return daemon.json("info", graph)["node_attrs"][name]


@pytest.fixture(scope="module", params=HOMES)
def home(request, new_lasting_daemon, new_lasting_cluster):
    device, config = HOMES[request.param]
    if device != "cpu":
        request.getfixturevalue("gpu_daemon")
    if config is None:
        return new_lasting_cluster(2).start(device)[1], {"partition": "hash"}
    return new_lasting_daemon().start(config, device), {}


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.get("x", "as given"))
def test_gathered_and_aggregated_rows_are_the_same_in_every_home(home, daemon, store):
    served, options = home
    client = hopd.connect(served.runtime_dir)
    graph = load(client, store, **options)
    expect_gathered(graph, store)
    if client.serves("cuda"):
        expect_gathered(graph, store, "cuda")

    # A CPU daemon that was given the widened rows knows nothing of tiers or narrowing.
    plain = hopd.connect(daemon.runtime_dir).load(
        "plain",
        ENDS,
        node_attrs={name: widened(each, store.get(name)) for name, each in NODE_ATTRS.items()},
        edge_attrs={"e": widened(EDGE_ATTRS["e"], store.get("e"))},
        temporary=True,
    )
    for way in [
        ("x", "mean", torch.bfloat16),
        ("x", None, torch.float16),
        ("wide", "sum", torch.float32),
        ("wide", "max", torch.float32),
    ]:
        assert blocks_of(graph, *way) == blocks_of(plain, *way), way
    del graph
    client.drop("g")
    wait_until(lambda: served.json("status")["host_graph_bytes"]["used"] == 0)


def test_a_burst_reads_a_row_from_disk_once(new_daemon):
    daemon = new_daemon().start(ON_DISK)
    graph = load(hopd.connect(daemon.runtime_dir))
    graph.sample([9] * 500 + [4], [], attrs=["x"])
    x = attribute(daemon)
    assert (x["reads"], x["disk_rows"], x["host_rows"]) == (501, 2, 0)
    assert (x["gpu_bytes"], x["host_bytes"], x["disk_only_bytes"]) == (0, 0, NODES * 400)
    assert attribute(daemon, "y")["disk_only_bytes"] == 0, "the smallest gets memory first"


def test_memory_to_spare_caches_the_rows_that_are_read_most(new_daemon):
    daemon = new_daemon().start("memory.host_graphs = 2_400_000")
    client = hopd.connect(daemon.runtime_dir)
    graph = client.load("g", ENDS, features=NODE_ATTRS["x"])
    graph.sample(range(NODES), [], attrs=["x"])
    for _ in range(3):
        graph.sample(range(5000, 5500), [], attrs=["x"])
    before = attribute(daemon)
    rows = graph.sample(range(5000, 5500), [], attrs=["x"]).node_attrs["x"]
    assert np.array_equal(rows, NODE_ATTRS["x"][5000:5500])
    assert attribute(daemon)["disk_rows"] == before["disk_rows"]
    assert 500 * 400 <= before["host_bytes"] == NODES * 400 - before["disk_only_bytes"]
    assert "DISK ONLY" in daemon.run("info", "g").stdout
    assert "HOST HITS" in daemon.run("top", "--once", "--interval", 0.1).stdout

    other = client.load("other", ENDS[:, :1], num_nodes=NODES, features=NODE_ATTRS["x"][:, :60])
    assert attribute(daemon, graph=other.name)["disk_only_bytes"] == 0, "the cache gives way"
    wait_until(lambda: attribute(daemon)["host_bytes"] < before["host_bytes"] / 4)


@pytest.mark.usefixtures("gpu_daemon")
@pytest.mark.parametrize("config", ["", ON_DISK], ids=["pinned", "disk"])
def test_rows_move_to_the_gpu_under_a_stream(new_daemon, config):
    budget = f"memory.gpu_graphs = {TOPOLOGY + 700_000}\n"
    daemon = new_daemon().start(ALL_ON_GPU + budget + config, "auto")
    graph = hopd.connect(daemon.runtime_dir).load("g", ENDS, features=NODE_ATTRS["x"])

    def all_hit(seeds):
        before = attribute(daemon)
        for batch in graph.stream(np.tile(seeds, 8), [], batch_size=500, attrs=["x"]):
            assert np.array_equal(batch.node_attrs["x"], NODE_ATTRS["x"][np.array(batch.node)])
        return attribute(daemon)["gpu_hits"] - before["gpu_hits"] == 8 * len(seeds)

    wait_until(lambda: all_hit(np.arange(5000, 6000)))
    wait_until(lambda: all_hit(np.arange(3000, 4000)))


@pytest.mark.usefixtures("gpu_daemon")
def test_a_graph_that_is_loaded_second_takes_the_room_of_an_idle_one(new_daemon):
    daemon = new_daemon().start(ALL_ON_GPU + "memory.gpu_graphs = 9_000_000", "auto")
    client = hopd.connect(daemon.runtime_dir)
    first, second = load(client, name="first"), load(client)
    assert attribute(daemon)["gpu_bytes"] < NODES * 400

    def is_moved():
        expect_gathered(second, {}, seeds=128)
        return daemon.json("info", "g")["placements"][0]["pinned_bytes"] == 0

    wait_until(is_moved)
    assert attribute(daemon, graph="first")["gpu_bytes"] < NODES * 400
    expect_gathered(first, {})


def test_a_load_reports_what_narrowing_changed_and_a_restart_keeps_it(new_daemon, tmp_path):
    daemon, x = new_daemon().start(), NODE_ATTRS["x"]
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "edges.npy", ENDS)
    command = "load", "g", tmp_path / "edges.npy", "--features", tmp_path / "x.npy"
    loaded = daemon.run(*command, "--store", "x=int8", "--json")
    error = np.abs(widened(x, "int8") - x).max()
    assert error <= np.abs(x).max() / 127 * 0.51
    assert f"changed no value by more than {error:.3g}" in loaded.stderr
    assert "other content" in daemon.refusal(*command)
    daemon.stop()
    daemon.start()
    assert attribute(daemon) == json.loads(loaded.stdout)["node_attrs"]["x"]
    expected = {"dtype": "float32", "stored_as": "int8", "host_bytes": NODES * 104}
    assert attribute(daemon).items() >= (expected | {"largest_error": error}).items()

    graph = hopd.connect(daemon.runtime_dir).load("g", ENDS, features=x, store={"x": torch.int8})
    assert daemon.json("status")["graphs_built"] == 0, "hopctl and Python narrow alike"
    with pytest.raises(hopd.ArgumentError, match=r"stored as int8.*Gather"):
        graph.node_attr("x")


@pytest.mark.parametrize("stored_as", ["int8", "bfloat16"])
def test_the_largest_and_the_least_floats_stay_finite(daemon, stored_as):
    most = 3.4e38 if stored_as == "int8" else 3.38e38
    x = np.array([[most, -most, 1], [1e-45, 0, -1e-45], [1e-39, 3e-40, 0]], np.float32)
    client = hopd.connect(daemon.runtime_dir)
    graph = client.load("far", [[0], [2]], features=x, store={"x": stored_as}, temporary=True)
    rows = np.array(graph.sample([0, 1, 2], [], attrs=["x"]).node_attrs["x"])
    assert (np.abs(rows - x) <= np.abs(x).max(1, keepdims=True) / 100 + 1e-40).all()


@pytest.mark.parametrize(
    ("x", "store", "words"),
    [
        ([[1.0], [np.nan]], {"x": "int8"}, "row 1 of attribute 'x' holds nan"),
        ([[np.inf], [1.0]], {"x": "int8"}, "row 0 of attribute 'x' holds inf"),
        ([[1.0], [-70_000.0]], {"x": "float16"}, "row 1 .* holds -70000, which float16 cannot"),
        ([[1.0], [1e300]], {"x": "bfloat16"}, r"holds 1e\+300"),
        ([[1], [2]], {"x": "int8"}, "is int64, and cannot be stored as .int8"),
        (np.ones((2, 1), np.float16), {"x": "bfloat16"}, "where that is narrower"),
        ([[1.0], [2.0]], {"features": "int8"}, "no such attribute. Features are called 'x'"),
        ([[1.0], [2.0]], {"x": "int4"}, "Give 'int8', 'bfloat16' or 'float16'"),
        ([[1.0], [2.0]], {"w": "int8"}, "decides which edges are drawn"),
        ([[1.0], [2.0]], "int8", "Give a dict by attribute"),
    ],
)
def test_what_cannot_be_narrowed_is_refused(daemon, x, store, words):
    client = hopd.connect(daemon.runtime_dir)
    weights = {"edge_attrs": {"w": np.ones(1)}, "weight": "w"}
    with pytest.raises(hopd.Error, match=words):
        client.load("refused", ([0], [1]), features=np.array(x), store=store, **weights)
    assert "refused" not in client.list()
