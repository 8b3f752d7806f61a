"""Graphs that earlier releases stored. Never make these archives again: add one for a new format.

Each holds the state directories of a lone daemon and of two ranks, after `store` on each. One whose
name ends in "with-logs" is after `store_by_updates` instead.
"""

import itertools
import os
import signal
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from harness import BUILD, SOURCE, wait_until, with_tmpfs

import hopd

ARCHIVES = sorted((SOURCE / "tests" / "stored").glob("format-*.tar.gz"))
X = np.arange(8, dtype=np.float32).reshape(4, 2)
BUYS, BOUGHT = "user:buys:item", "item:rev_buys:user"


def store(client, **options):
    edges = {"from": ["bö", "cy", "dee", "cy"], "to": ["ann", "ann", "bö", "bö"]}
    features = pd.DataFrame({"id": ["bö", "ann", "cy", "dee"], "a": X[:, 0], "b": X[:, 1]})
    frame = pd.DataFrame(edges | {"w": [1.5, 0, 2, 3], "t": [30, 10, 20, 40]})
    roles = {"weight": "w", "time": "t", "features": features, "splits": {"train": ["cy", "ann"]}}
    client.load("people", frame, **roles, **options)
    client.load("shop", {BUYS: np.array([[0, 1, 2], [1, 1, 0]])}, undirected=True, **options)


def store_by_updates(client, **options):
    edges = {"from": ["bö", "cy"], "to": ["ann", "ann"], "w": [9.0, 0], "t": [30, 10]}
    features = pd.DataFrame({"id": ["bö", "ann", "cy"], "a": X[:3, 1], "b": X[:3, 1]})
    roles = {"weight": "w", "time": "t", "features": features, "splits": {"train": ["cy", "ann"]}}
    people = client.load("people", pd.DataFrame(edges), **roles, **options)
    people.update(
        add_edges=[("dee", "bö"), ("cy", "bö"), ("ann", "ann")],
        weight=[2, 3, 1],
        time=[20, 40, 0],
        features=(["bö", "ann", "cy", "dee"], X),
    )
    people.update(remove_edges=[("ann", "ann")], edge_attrs={"w": ([0], [1.5])})
    shop = client.load("shop", {BUYS: ([0, 1], [1, 1])}, undirected=True, **options)
    shop.update(add_nodes={"user": 1}, add_edges={BUYS: [(2, 0)]})


def listed(array):
    return np.from_dlpack(array).tolist()


def expect_whole(client):
    people = client.graph("people")
    assert (people.num_nodes, people.num_edges) == (4, 4)
    assert list(people.to_ids(people.split("train"))) == ["cy", "ann"]
    batch = people.sample([1], [-1, -1], edge_ids=True, attrs=["x", people.weight_attr])
    assert list(people.to_ids(listed(batch.node))) == ["ann", "cy", "bö", "dee"]
    assert (listed(batch.row), listed(batch.edge)) == ([1, 2, 3, 1], [1, 0, 2, 3])
    assert listed(batch.node_attrs["x"]) == X[[1, 2, 0, 3]].tolist()
    assert listed(batch.edge_attrs[people.weight_attr]) == [0, 1.5, 2, 3]
    assert listed(people.sample([1], [2], strategy="weighted", edge_ids=True).edge) == [0]
    assert listed(people.sample([1], [-1, -1], seed_times=[30], edge_ids=True).edge) == [1, 0, 2]
    drawn = people.sample([0], [20_000], strategy="weighted", replace=True, edge_ids=True, seed=1)
    assert np.mean(np.array(listed(drawn.edge)) == 3) == pytest.approx(0.6, abs=0.02)

    typed = client.graph("shop").sample({"user": [0]}, [-1, -1], edge_ids=True)
    assert {name: listed(ids) for name, ids in typed.node.items()} == {"user": [0, 1], "item": [1]}
    assert [listed(typed.edge[name]) for name in (BUYS, BOUGHT)] == [[0, 1], [0]]


def unpack(archive, name, daemon):
    with tarfile.open(archive) as files:
        for member in files:
            if member.isfile() and member.name.startswith(name + "/"):
                path = daemon.graphs_dir.parent / member.name.removeprefix(name + "/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(files.extractfile(member).read())


def formats(graphs_dir):
    return {int.from_bytes(path.read_bytes()[8:12], "little") for path in graphs_dir.glob("*.hopd")}


def files(graphs_dir):
    paths = (path for path in graphs_dir.rglob("*") if path.is_file())
    return {path.relative_to(graphs_dir): path.read_bytes() for path in paths}


def is_killed_before_serving(daemon, call, config=""):
    """Starts it, to be killed just before that one of its calls that change a file."""
    (daemon.folder / "hopd.toml").write_text(config)
    preload = {"LD_PRELOAD": str(BUILD / "stand-in/libkill_at.so"), "HOPD_TEST_KILL_AT": str(call)}
    command = [*daemon.command(), "--config", daemon.folder / "hopd.toml"]
    with subprocess.Popen(command, env=os.environ | preload, stderr=subprocess.PIPE) as process:
        is_serving = any(b"is serving" in line for line in process.stderr)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    return not is_serving


def test_there_is_an_archive_of_the_format_that_is_written_now(new_daemon):
    daemon = new_daemon().start()
    client = hopd.connect(daemon.runtime_dir)
    store(client)
    expect_whole(client)
    [version] = formats(daemon.graphs_dir)
    assert f"format-{version}.tar.gz" in [archive.name for archive in ARCHIVES]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_lone_daemons_graphs_open_whole(new_daemon, archive):
    daemon = new_daemon()
    unpack(archive, "alone", daemon)
    expect_whole(hopd.connect(daemon.start().runtime_dir))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_clusters_graphs_open_whole(new_cluster, archive):
    cluster = new_cluster(2)
    for rank, daemon in enumerate(cluster):
        unpack(archive, f"rank-{rank}", daemon)
    for daemon in cluster.start():
        assert daemon.json("info", "people")["partition"]["method"] == "range"
        expect_whole(hopd.connect(daemon.runtime_dir))


def test_a_graph_of_format_1_takes_updates_and_loading_it_again_records_how(new_daemon):
    daemon = new_daemon()
    unpack(ARCHIVES[0], "alone", daemon)
    client = hopd.connect(daemon.start().runtime_dir)
    store(client)
    client.graph("people").update(add_edges=[("ann", "ann")], weight=1, time=15)
    client.graph("shop").update(add_edges={BUYS: [(0, 0)]})
    daemon.stop()
    daemon.start()
    assert listed(client.graph("people").sample([1], [-1], edge_ids=True).edge) == [1, 4, 0]
    assert [each.num_edges for each in client.graph("shop").relations.values()] == [4, 4]


def test_a_migration_survives_a_kill_at_any_point(new_daemon):
    reference = new_daemon()
    unpack(ARCHIVES[0], "alone", reference)
    migrated = files(reference.start().graphs_dir)
    assert formats(reference.graphs_dir) == {2}
    for call in itertools.count(1):
        daemon = new_daemon()
        unpack(ARCHIVES[0], "alone", daemon)
        if not is_killed_before_serving(daemon, call):
            break
        expect_whole(hopd.connect(daemon.start().runtime_dir))
        assert files(daemon.graphs_dir) == migrated
        daemon.stop()
    assert call > len(migrated)


def test_a_cluster_survives_kills_while_its_ranks_migrate(new_cluster):
    cluster = new_cluster(2)
    for rank, daemon in enumerate(cluster):
        unpack(ARCHIVES[0], f"rank-{rank}", daemon)
        for call in itertools.count(1):
            if not is_killed_before_serving(daemon, call, cluster.configs[rank]):
                break
    for daemon in cluster.start():
        expect_whole(hopd.connect(daemon.runtime_dir))
        assert formats(daemon.graphs_dir) == {2}


@pytest.mark.parametrize("free_pages", [0, 3])
def test_a_full_disk_leaves_a_graph_whole_in_its_old_format(new_daemon, free_pages):
    old, daemon = new_daemon(), new_daemon()
    unpack(ARCHIVES[0], "alone", old)
    before = files(old.graphs_dir)
    daemon.graphs_dir.mkdir(parents=True)
    disk = with_tmpfs(daemon.graphs_dir, sum(map(len, before.values())) + 4096 * free_pages)
    copy = ["sh", "-c", 'cp "$0"/* "$1" && shift && exec "$@"', old.graphs_dir, daemon.graphs_dir]
    daemon.start(prefix=[*disk, *copy])
    expect_whole(hopd.connect(daemon.runtime_dir))
    assert "stays in format 1" in daemon.log()
    assert files(Path(f"/proc/{daemon.process.pid}/root{daemon.graphs_dir}")) == before


def test_a_damaged_file_of_format_1_is_set_aside(new_daemon):
    daemon = new_daemon()
    unpack(ARCHIVES[0], "alone", daemon)
    whole = (daemon.graphs_dir / "people.hopd").read_bytes()
    places = [*range(0, 700, 7), *range(4096, len(whole), 2048), len(whole) - 1]
    for at in places:
        damaged = whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]
        (daemon.graphs_dir / f"at{at}.hopd").write_bytes(damaged)
    assert daemon.start().names() == ["people", "shop"]
    assert len(list(daemon.graphs_dir.glob("*.damaged"))) == len(places)


def test_new_features_leave_the_other_arrays_where_they_are(new_daemon):
    daemon = new_daemon().start()
    client = hopd.connect(daemon.runtime_dir)
    edges = np.random.default_rng(0).integers(4, size=(2, 100_000))

    def inodes():
        return {path.stat().st_ino for path in daemon.graphs_dir.glob("g.arrays/*")}

    def used():
        return client.status()["host_graph_bytes"]["used"]

    first = client.load("g", edges, features=X)
    kept, alone = inodes(), used()
    second = client.load("g", edges, features=X + 1, overwrite=True)
    assert (len(inodes() - kept), len(kept - inodes()), used()) == (1, 1, alone + 4096)
    assert (first.node_attr("x")[0, 0], second.node_attr("x")[0, 0]) == (0, 1)
    del first
    wait_until(lambda: used() == alone)
    daemon.stop()
    reopened = hopd.connect(daemon.start().runtime_dir).graph("g")
    assert (reopened.node_attr("x")[0, 0], reopened.num_edges) == (1, 100_000)


def test_a_graph_of_many_arrays_needs_few_descriptors(new_daemon):
    daemon = new_daemon().start(prefix=["prlimit", "--nofile=128"])
    relations = {f"a:r{i}:a": np.array([[i], [0]]) for i in range(200)}
    graph = hopd.connect(daemon.runtime_dir).load("g", relations)
    before = len(list(Path("/proc/self/fd").iterdir()))
    assert [graph.csc(name).sources[0] for name in relations] == list(range(200))
    assert len(list(Path("/proc/self/fd").iterdir())) < before + 100
