"""hopctl update, and what updates leave on disk."""

import itertools
import json
import os
import signal

import numpy as np
import pytest
from harness import BUILD, wait_until, with_tmpfs

TREE = [(1, 0), (2, 0), (3, 1)]
NAMES = "from,to\nann,bob\nbob,cy\n"


def update(daemon, **files):
    flags = [
        each
        for flag, text in files.items()
        for each in ("--" + flag.replace("_", "-"), daemon.file(text, flag))
    ]
    return daemon.json("update", "g", *flags)


def attribute(daemon, name):
    folder = daemon.folder / f"export{len(list(daemon.folder.iterdir()))}"
    daemon.json("export", "g", folder)
    [path] = folder.glob(f"*-{name}.npy")
    return np.load(path).tolist()


def stored_bytes(daemon):
    return b"".join(path.read_bytes() for path in daemon.graphs_dir.rglob("*") if path.is_file())


def test_files_add_and_remove_edges_and_erase_nodes(daemon):
    daemon.load_tree()
    made = update(daemon, add="# more\n4 0\n5 4\n", remove="2,0\n0,4\n", erase_nodes="id\n3\n")
    assert (made["num_nodes"], made["unused_ids"], made["updates"]) == (6, 1, 1)
    assert daemon.edges(range(6)) == [(1, 0), (4, 0), (5, 4)]
    assert "updates" in daemon.run("info", "g").stdout
    assert daemon.run("update", "g", "--add", "-", input="0 3\n").stdout.startswith(
        "updated g: 6 nodes, 4 edges"
    )


@pytest.mark.parametrize(
    "text",
    [
        "from,to,when\ncy,dee,2024-01-03\n",
        "Purchases\r\n\r\nFROM;TO;WHEN\r\ncy;dee;3 Jan 2024\r\n;;\r\n",
        "\ufefffrom\tto\twhen\ncy\tdee\t2024-01-03T00:00:00Z\n".encode("utf-16-le"),
    ],
)
def test_a_file_is_read_as_load_reads_it(daemon, text):
    daemon.load("from,to,when\nann,bob,2024-01-01\nbob,cy,2024-01-02\n", "--time", "when")
    daemon.json("update", "g", "--add", daemon.file(text), "--time", "when")
    assert daemon.edges(["bob", "cy", "dee"]) == [("bob", "cy"), ("cy", "dee")]
    assert attribute(daemon, "time")[-1] == np.datetime64("2024-01-03", "us").astype(int)


def test_tables_set_rows_add_nodes_and_add_attributes(daemon):
    daemon.load(NAMES, "--features", daemon.file("id,a,b\nann,1,2\nbob,3,4\ncy,5,6\n", "x"))
    update(daemon, add="from,to\ndee,ann\n", features="id,a,b\ndee,7,8\nann,0.5,0\n")
    assert attribute(daemon, "x") == [[0.5, 0], [3, 4], [5, 6], [7, 8]]
    update(daemon, labels="id,label\ncy,dog\nann,cat\n")
    assert attribute(daemon, "y") == [0, -1, 1, -1]
    update(daemon, labels="bob,1\n")
    assert attribute(daemon, "y") == [0, 1, 1, -1]
    assert "its labels are words" in daemon.refusal(
        "update", "g", "--labels", daemon.file("id,label\nbob,dog\n")
    )
    np.save(daemon.folder / "rank.npy", np.arange(4))
    made = daemon.json(
        "update",
        "g",
        "--attr",
        f"rank={daemon.folder}/rank.npy",
        "--drop",
        "y",
        "--split",
        "val=" + str(daemon.file("cy\nann\n")),
    )
    assert (list(made["node_attrs"]), made["splits"], attribute(daemon, "val")) == (
        ["rank", "x"],
        ["val"],
        [2, 0],
    )


def test_a_typed_graph_takes_a_file_for_each_relation(daemon):
    daemon.json(
        "load",
        "g",
        "--relation",
        "user:buys:item=" + str(daemon.file("0 0\n1 1\n")),
        "--undirected",
        "--overwrite",
    )
    made = daemon.json(
        "update",
        "g",
        "--add",
        "user:buys:item=" + str(daemon.file("2 0\n")),
        "--add-nodes",
        "item=3",
    )
    assert [each["num_nodes"] for each in made["node_types"].values()] == [3, 5]
    assert [each["num_edges"] for each in made["relations"].values()] == [3, 3]


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        (["--add"], "0 99\n", "names node 99, but graph 'g' has 5 of them"),
        (["--add"], "src dst\n0 1\nann 2\n", "has no node 'ann'"),
        (["--add"], "0 1\n2\n", "line 2"),
        (["--weight", "3", "--add"], "0 1 2\n", "has no weights"),
        (["--remove"], "0 7\n", "an edge to remove names node 7"),
        (["--erase-nodes"], "9\n", "names node 9"),
    ],
)
def test_a_bad_file_changes_nothing(daemon, flags, text, message):
    before = daemon.load_tree()["version"]
    assert message in daemon.refusal("update", "g", *flags, daemon.file(text))
    assert daemon.json("info", "g")["version"] == before


def test_it_needs_a_change_and_a_graph(daemon):
    assert daemon.run("update", "g").returncode == 2
    assert "there is no graph 'none'" in daemon.refusal("update", "none", "--add-nodes", 1)


def test_an_export_of_an_updated_graph_loads_as_the_same_edges(daemon):
    daemon.load(NAMES + "cy,dee\ndee,ann\n")
    update(daemon, erase_nodes="id\nann\nbob\n", add="from,to\ndee,eve\n")
    daemon.json("export", "g", daemon.folder / "whole")
    assert daemon.json("load", "copy", daemon.folder / "whole")["unused_ids"] == 2
    assert daemon.edges(["cy", "dee", "eve"], "copy") == [("cy", "dee"), ("dee", "eve")]


@pytest.mark.parametrize("flags", [[], ["--undirected"]])
def test_an_export_keeps_repeated_edges_among_removed_ones_and_how_it_was_loaded(daemon, flags):
    daemon.load("0,1\n1,2\n2,3\n2,3\n", *flags)
    update(daemon, remove="1,2\n")
    folder = daemon.folder / f"repeats{len(flags)}"
    daemon.json("export", "g", folder)
    copy = daemon.json("load", "copy", folder, "--overwrite")
    assert (copy["undirected"], copy["coalesce"]) == (bool(flags), False)
    assert copy["num_edges"] == (6 if flags else 3)
    assert daemon.json("sample", "copy", "--seeds", 3, "--fanouts", -1)["edge"] == [1, 2]


def test_erased_data_leave_the_disk_by_themselves(new_daemon):
    daemon = new_daemon().start()
    edges = "from,to,w\nsecret-name,bob,777.125\nbob,cy,1\n"
    daemon.load(
        edges,
        "--weight",
        "w",
        "--features",
        daemon.file("id,a\nsecret-name,555.25\nbob,1\ncy,2\n", "x"),
    )
    traces = b"secret-name", np.float64(777.125).tobytes(), np.float32(555.25).tobytes()
    assert all(each in stored_bytes(daemon) for each in traces)
    update(daemon, erase_nodes="id\nsecret-name\n")
    wait_until(lambda: daemon.json("status")["compactions"] == 1)
    assert not any(each in stored_bytes(daemon) for each in traces)


def test_a_kill_at_any_step_of_an_update_or_its_compaction_leaves_one_version(new_daemon):
    config = "memory.overlay = 0\n"
    for step in itertools.count(1):
        daemon = new_daemon().start()
        daemon.load_tree()
        daemon.stop()
        killer = {
            "LD_PRELOAD": str(BUILD / "stand-in/libkill_at.so"),
            "HOPD_TEST_KILL_AT": str(step),
        }
        try:
            daemon.start(
                config, env=os.environ | killer | {"ASAN_OPTIONS": "verify_asan_link_order=0"}
            )
        except AssertionError:
            daemon.process = None
            continue
        impatient = {"env": os.environ | {"HOPD_RECONNECT_WAIT": "0"}}
        is_acknowledged = (
            daemon.run("update", "g", "--add", daemon.file("4 0\n4 1\n"), **impatient).returncode
            == 0
        )

        def is_done(daemon=daemon, impatient=impatient):
            status = daemon.run("status", "--json", **impatient)
            return status.returncode == 0 and json.loads(status.stdout)["compactions"] == 1

        wait_until(
            lambda daemon=daemon, is_done=is_done: daemon.process.poll() is not None or is_done()
        )
        has_survived = daemon.process.poll() is None
        daemon.stop(signal.SIGKILL)
        edges = daemon.start().edges(range(5))
        assert edges == [*TREE, (4, 0), (4, 1)] or (edges == TREE and not is_acknowledged), step
        daemon.stop()
        if has_survived:
            assert step > 10
            return


def test_a_full_disk_refuses_an_update_and_the_next_one_that_fits_goes_in(new_daemon):
    daemon = new_daemon()
    daemon.graphs_dir.parent.mkdir()
    daemon.start(prefix=with_tmpfs(daemon.graphs_dir.parent, "256k"))
    daemon.load_tree()
    assert "No space left on device" in daemon.refusal(
        "update", "g", "--add", daemon.file("4 0\n" * 50_000)
    )
    update(daemon, add="4 1\n")
    assert daemon.edges(range(5)) == [*TREE, (4, 1)]


def test_no_room_in_memory_refuses_an_update_and_keeps_the_graph(new_daemon):
    daemon = new_daemon().start("memory.host_graphs = '1MiB'")
    daemon.load_tree()
    update(daemon, add="4 1\n")
    assert "memory.host_graphs" in daemon.refusal(
        "update", "g", "--add", daemon.file("4 0\n" * 200_000)
    )
    update(daemon, add="4 2\n")
    assert daemon.edges(range(5)) == [*TREE, (4, 1), (4, 2)]


@pytest.mark.parametrize("flags", [[], ["--partition", "hash"]])
def test_in_a_cluster_it_shows_on_all_ranks_or_none(new_cluster, flags):
    cluster = new_cluster(3).start()
    cluster[0].load("1 0\n2 0\n3 1\n", "--num-nodes", 5, *flags)
    update(cluster[2], add="4 0\n0 4\n")
    cluster[1].stop(signal.SIGKILL)
    wait_until(lambda: cluster.peers_up(2) == 2)
    assert "rank 1" in cluster[2].refusal("update", "g", "--add", cluster[2].file("4 4\n"))
    cluster.start_rank(1)
    cluster.wait_until_up()
    assert "names node 9" in cluster[1].refusal("update", "g", "--remove", cluster[1].file("9 9\n"))
    update(cluster[1], remove="2 0\n")
    for daemon in cluster:
        assert daemon.edges(range(5)) == [(1, 0), (3, 1), (4, 0), (0, 4)]
