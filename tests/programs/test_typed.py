"""Typed graphs and walks, through hopctl."""

import numpy as np
import pytest
from harness import public_data

BUYS, FOLLOWS, TWIN = "user:buys:item", "user:follows:user", "item:rev_buys:user"


def load_shop(daemon, *flags):
    buys = daemon.file("user,item,when\nann,0,5\nbob,0,1\nbob,1,3\n", "buys.csv")
    follows = daemon.file("src,dst\ncy,ann\n", "follows.csv")
    relations = ["--relation", f"{BUYS}={buys}", "--relation", f"{FOLLOWS}={follows}"]
    return daemon.json("load", "g", *relations, "--overwrite", *flags)


def test_each_type_keeps_or_maps_its_own_ids(daemon):
    info = load_shop(daemon, "--num-nodes", "item=3")
    assert {
        name: (each["num_nodes"], each["ids"]) for name, each in info["node_types"].items()
    } == {"user": (3, "mapped"), "item": (3, "kept")}
    assert (info["num_nodes"], info["num_edges"], info["max_in_degree"]) == (6, 4, 2)
    found = daemon.json("sample", "g", "--seeds", "item:0", "--fanouts", "-1,-1", "--seed", 1)
    assert found == {
        "node": {"user": ["ann", "bob", "cy"], "item": [0]},
        "row": {BUYS: [0, 1], FOLLOWS: [2]},
        "col": {BUYS: [0, 0], FOLLOWS: [0]},
        "edge": {BUYS: [0, 1], FOLLOWS: [0]},
        "num_sampled_nodes": {"user": [0, 2, 1], "item": [1, 0, 0]},
        "num_sampled_edges": {BUYS: [2, 0], FOLLOWS: [0, 1]},
        "seed": 1,
    }
    assert "user:bob" in daemon.run("sample", "g", "--seeds", "item:1", "--fanouts", 1).stdout
    assert f"{BUYS}: 3 edges" in daemon.run("info", "g").stdout


def test_a_relation_may_name_its_own_columns(daemon):
    own = "--src", f"{FOLLOWS}=dst", "--dst", f"{FOLLOWS}=src"
    load_shop(daemon, *own)
    found = daemon.json("sample", "g", "--seeds", "user:cy", "--fanouts", -1)
    assert found["node"]["user"] == ["cy", "ann"]
    assert "--relation" in daemon.refusal("load", "bad", daemon.file("0 1\n"), *own)


def test_seeds_of_several_types_take_fanouts_by_relation(daemon):
    load_shop(daemon, "--undirected")
    seeds = ["sample", "g", "--seeds", "user:bob,ann", "--seeds", "item:0", "--strategy", "first"]
    found = daemon.json(*seeds, "--fanouts", 1, "--fanouts", f"{TWIN}=-1", "--fanouts", "follows=0")
    assert found["edge"] == {BUYS: [0], FOLLOWS: [], TWIN: [1, 2, 0]}
    assert daemon.json(*seeds, "--fanouts", "buys=2")["edge"] == {
        BUYS: [0, 1],
        FOLLOWS: [],
        TWIN: [],
    }
    among = daemon.json("subgraph", "g", "--nodes", "user:bob", "--nodes", "item:1")
    assert among["edge"] == {BUYS: [2], FOLLOWS: [], TWIN: [2]}
    links = ["links", "g", "--relation", "buys", "--sources", "bob", "--targets", 0]
    found = daemon.json(*links, "--fanouts", -1, "--exclude", "reverse")
    assert found["edge"] == {BUYS: [0], FOLLOWS: [], TWIN: [2]}


def test_a_relation_without_times_is_not_filtered(daemon):
    load_shop(daemon, "--time", "when")
    found = daemon.json(
        "sample", "g", "--seeds", "item:0,0", "--fanouts", "-1,-1", "--seed-times", "1,5"
    )
    assert found["node"]["user"] == ["bob", "bob", "ann", "cy"]
    assert found["batch"] == {"user": [0, 1, 1, 1], "item": [0, 1]}


def test_features_and_times_belong_to_a_type(daemon):
    table = daemon.file("id,born\ncy,9\nann,2\nbob,4\n", "users.csv")
    info = load_shop(daemon, "--features", f"user={table}", "--node-times", f"user={table}")
    assert set(info["node_types"]["user"]["attrs"]) == {"x", "time"}
    assert info["node_types"]["item"]["attrs"] == {}
    found = daemon.json("sample", "g", "--seeds", "item:0", "--fanouts", "-1,-1", "--seed-times", 3)
    assert found["node"]["user"] == ["ann"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sample g --seeds 0 --fanouts 1", "several node types"),
        ("sample g --seeds thing:0 --fanouts 1", "no node type 'thing'"),
        ("sample g --seeds user:dan --fanouts 1", "'dan'"),
        ("sample g --seeds item:0 --fanouts a:b:c=1", "'a:b:c'"),
        ("sample g --seeds item:0 --fanouts 1 --fanouts buys=1,1", "one for every hop"),
        ("sample g --seeds item:0 --fanouts 1 --fanouts 2", "twice"),
        ("walk g --seeds 0 --length 1", "several relations"),
        ("walk g --seeds item:0 --length 1 --relation follows", "type 'user'"),
    ],
)
def test_what_a_typed_graph_lacks_is_named(daemon, command, words):
    load_shop(daemon)
    assert words in daemon.refusal(*command.split())


def test_each_relations_file_is_read_by_its_own_rules(daemon):
    similar = "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 0.5\n"
    files = {"u:buys:i": "Source,Target,When\n0,1,7\n", "i:like:i": similar}
    flags = ["--time", "when", "--undirected", "--overwrite"]
    for name, content in files.items():
        flags += ["--relation", f"{name}={daemon.file(content, name)}"]
    relations = daemon.json("load", "g", *flags)["relations"]
    assert {name: (each["num_edges"], list(each["attrs"])) for name, each in relations.items()} == {
        "u:buys:i": (1, ["time"]),
        "i:rev_buys:u": (1, ["time"]),
        "i:like:i": (2, []),
    }
    metis = ["--relation", "a:b:a=" + str(daemon.file("2 1\n2\n1\n")), "--format", "metis"]
    assert "would double" in daemon.refusal("load", "bad", *metis, "--undirected")


def test_a_typed_export_is_no_file_for_a_relation(daemon, tmp_path):
    path = daemon.file("0,a\n0,b\n0,c\n")
    daemon.json("load", "g", "--relation", f"{BUYS}={path}", "--ids", "map", "--overwrite")
    daemon.json("export", "g", tmp_path / "out")
    assert "a dataset" in daemon.refusal("load", "bad", "--relation", f"{BUYS}={tmp_path / 'out'}")


def test_labor_gives_a_source_one_number_in_all_relations(daemon):
    path = daemon.file("".join(f"{source} 0\n" for source in range(100)))
    relations = [word for name in "xy" for word in ("--relation", f"a:{name}:b={path}")]
    daemon.json("load", "g", *relations, "--overwrite")
    found = daemon.json("sample", "g", "--seeds", "b:0", "--fanouts", 5, "--strategy", "labor")
    assert found["num_sampled_nodes"]["a"] == [0, 5]


def test_a_walk_of_endless_rounds_meets_the_limit(new_cluster):
    cluster = new_cluster(2, "[limits]\nscored_entries = 10_000_000\n").start()
    ring = "".join(f"{node} {(node + 1) % 6}\n" for node in range(6))
    cluster[0].load(ring, "--undirected", "--partition", "hash", "--format", "edges")
    walk = ["walk", "g", "--seeds", 0, "--length", 100]
    assert len(cluster[0].json(*walk, "-p", 2, "-q", 2)["node"][0]) == 101
    assert "limits.scored_entries" in cluster[0].refusal(*walk, "-p", 10_000, "-q", 10_000)


def test_wrong_typed_loads_are_refused(daemon):
    path = daemon.file("0 1\n")
    for flags in [], ["--relation", path], [path, "--relation", f"a:b:c={path}"]:
        assert daemon.run("load", "bad", *flags).returncode == 2
    typed = ["load", "bad", "--relation", f"a:b:c={path}"]
    assert "TYPE=FILE" in daemon.refusal(*typed, "--features", path)
    assert "TYPE=N" in daemon.refusal(*typed, "--num-nodes", "d=4")
    assert "twice" in daemon.refusal(*typed, *typed[2:])
    assert "no" in daemon.refusal(*typed, "--weight", "w")
    assert "bad" not in daemon.names()


@pytest.mark.parametrize("method", ["range", "hash", "metis", "hotness"])
def test_a_partitioned_typed_graph_gives_the_same_bytes(daemon, new_cluster, method):
    path = public_data("konect-crime/out.moreno_crime_crime")
    load = ["load", "g", "--relation", f"person:in:crime={path}", "--undirected", "--overwrite"]
    sample = ["sample", "g", "--seeds", "crime:1,2,3,551", "--fanouts", "3,2,2", "--seed", 7]
    assert daemon.json(*load)["num_edges"] == 2 * 1476
    cluster = new_cluster(2).start()
    cluster[0].json(*load, "--partition", method, "--hot-rows", "5%")
    assert cluster[1].json(*sample) == daemon.json(*sample)
    owned = cluster[0].json("nodes", "g", "--type", "crime", "--rank", 1)
    assert set(cluster[0].json("owner", "g", "--nodes", f"crime:{','.join(map(str, owned))}")) == {
        1
    }


def test_walks_run_against_the_edges_unless_those_are_reversed(daemon):
    walk = ["walk", "g", "--seeds", "a,c", "--length", 3, "--seed", 2]
    daemon.load("a b\nb c\n", "--no-header")
    assert daemon.json(*walk) == {"node": [[*"aaaa"], [*"cbaa"]], "seed": 2}
    daemon.load("a b\nb c\n", "--no-header", "--reverse")
    assert daemon.run(*walk).stdout.endswith("a b c c\nc c c c\n")


def test_node2vecs_parameters_reach_the_walk(daemon):
    daemon.load("0 1\n1 2\n", "--undirected")
    walks = daemon.json(
        "walk",
        "g",
        "--seeds",
        ",".join("0" * 6000),
        "--length",
        2,
        "-p",
        0.5,
        "--q",
        2,
        "--seed",
        1,
    )
    assert np.mean(np.array(walks["node"])[:, 2] == 0) == pytest.approx(0.8, abs=0.025)
