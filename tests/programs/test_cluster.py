"""Clusters, as an administrator sets them up and loads them."""

import json
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import BIN, SLASHDOT, WAYS, free_hosts, public_data, run, three_hops, wait_until

PARTITIONERS = ["range", "hash", "metis", "hotness", "file"]
TREE = ["--ids", "keep", "--num-nodes", 5]


def partition_flag(daemon, partitioner, num_nodes, ranks):
    if partitioner == "file":
        owners = np.random.default_rng(2).integers(0, ranks, num_nodes)
        partitioner = daemon.file("".join(f"{owner}\n" for owner in owners), "owners")
    return ["--partition", partitioner]


def init(hosts, out, *flags):
    return run(BIN / "hopctl", "cluster", "init", "--hosts", hosts, "--out", out, *flags)


@pytest.fixture(scope="module")
def pair(new_lasting_cluster):
    return new_lasting_cluster(2).start()


def test_init_writes_a_private_file_for_each_rank_and_never_over_one(tmp_path):
    written = json.loads(init("a:7400,[fd00::1]:7400,10.0.0.3:1", tmp_path / "c", "--json").stdout)
    files = [tmp_path / "c" / f"rank-{rank}.toml" for rank in range(3)]
    assert written == {"files": [str(file) for file in files]}
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    assert len({file.read_text().split("secret_key")[1] for file in files}) == 3

    files[0].unlink()
    before = files[1].read_text()
    again = init("a:7400,b:7400", tmp_path / "c")
    assert (again.returncode, "rank-1.toml" in again.stderr) == (1, True)
    assert (files[0].exists(), files[1].read_text()) == (False, before)


@pytest.mark.parametrize(
    ("hosts", "status", "words"),
    [
        ("a,b", 2, "with ports"),
        ("a:0", 2, "with ports"),
        ("a:65536", 2, "with ports"),
        ("::1:7400", 2, "with ports"),
        ("a\\:1", 2, "with ports"),
        ("a:1,a:1", 1, "given twice"),
        (",".join(f"h{i}:1" for i in range(65)), 1, "1 to 64"),
    ],
)
def test_init_refuses_bad_hosts(tmp_path, hosts, status, words):
    result = init(hosts, tmp_path / "c")
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text.replace("rank = 0", "rank = 2"), "no address for cluster.rank"),
        (lambda text: text.split("secret_key =")[0], "secret_key is missing"),
        (lambda text: text.split("secret_key =")[0] + "secret_key = 'x'", "secret_key must be"),
        (lambda text: text.replace("hosts = [", 'hosts = ["127.0.0.1:1",'), "one key for each"),
        (lambda text: text + "transport = 'nccl'", "has no GPU"),
        (lambda text: text + "buffers = '5%'", "buffers must be"),
    ],
)
def test_a_bad_configuration_is_refused_at_the_start(new_cluster, change, words):
    cluster = new_cluster(2)
    config = cluster[0].file(change(cluster.configs[0]), "bad.toml")
    result = run(*cluster[0].command(), "--config", config)
    assert (result.returncode, words in result.stderr) == (1, True), result.stderr


def test_a_port_in_use_is_named(pair, new_daemon):
    second = new_daemon()
    result = run(*second.command(), "--config", second.file(pair.configs[0], "same.toml"))
    assert (result.returncode, pair.hosts[0] in result.stderr) == (1, True), result.stderr


def test_daemons_start_in_any_order(new_cluster):
    cluster = new_cluster(3)
    cluster.start_rank(2)
    status = cluster[2].json("status")
    assert (status["rank"], status["peers_up"], status["peers_total"]) == (2, 1, 3)
    assert "down: it has not been heard from" in cluster[2].run("status").stdout
    cluster.start_rank(1)
    wait_until(lambda: cluster.peers_up(1) == cluster.peers_up(2) == 2)
    cluster.start_rank(0)
    cluster.wait_until_up()
    status = cluster[1].json("status")
    assert status["transport"] == "zeromq"
    assert [peer["address"] for peer in status["peers"]] == cluster.hosts


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_partitioner_gives_one_daemons_sample(daemon, new_cluster, ranks):
    star = "".join(f"{leaf} 0\n" for leaf in range(1, 129))
    command = ["sample", "g", "--seeds", 0, "--fanouts", 3, "--seed", 7]
    daemon.load(star, "--ids", "keep")
    expected = daemon.json(*command)
    assert len(set(expected["edge"])) == 3
    cluster = [daemon] if ranks == 1 else new_cluster(ranks).start()
    for partitioner in PARTITIONERS:
        flag = partition_flag(daemon, partitioner, 129, ranks)
        info = cluster[-1].load(star, "--ids", "keep", *flag)
        assert ranks == 1 or info["partition"]["method"] == partitioner
        assert [rank.json(*command) for rank in cluster] == [expected] * ranks
    assert ranks == 1 or cluster.traffic()["remote_rows"] == (ranks - 1) * len(PARTITIONERS)


@pytest.mark.parametrize(
    ("owners", "words"),
    [
        ("0\n1\n0\n1\n", "line 5: it ends after 4, but the graph has 5 nodes"),
        ("0\n1\n2\n1\n0\n", "line 3: '2' is no rank"),
        ("0\n1\n0\n1\n0\n1\n", "line 6: the file goes on"),
        ("0\n-1\n", "line 2: '-1' is no rank"),
        ("0\n0.5\n", "line 2: '0.5' is no rank"),
        ("0 1\n", "line 1: '0 1' is no rank"),
        ("nan\n", "line 1: 'nan' is no rank"),
    ],
)
def test_a_bad_partition_file_is_named_with_its_line(pair, owners, words):
    edges, book = pair[0].file("1 0\n2 0\n3 1\n"), pair[0].file(owners, "book")
    assert f"{book}, {words}" in pair[0].refusal("load", "bad", edges, *TREE, "--partition", book)
    assert "bad" not in pair[0].names() + pair[1].names()


def test_partition_flags_are_checked(pair):
    edges = pair[0].file("1 0\n")
    assert "no partitioner or file 'hsah'" in pair[0].refusal(
        "load", "g", edges, "--partition=hsah"
    )
    train = pair[0].file("1\n7\n", "train")
    flags = ["--partition", "hotness", "--train", train]
    assert "line 2: the graph has no node '7'" in pair[0].refusal("load", "g", edges, *flags)
    for wrong in (["--hot-rows", "5%"], ["--partition", "hash", "--hot-rows", "5"]):
        assert pair[0].run("load", "g", edges, *wrong).returncode == 2


def test_the_book_speaks_in_the_files_own_ids(pair):
    book = pair[0].file("1\r\n0.000e+00\r\n1\r\n\r\n", "book")
    info = pair[0].load("ann bob\ncy bob\nbob ann\nann ann\n", "--partition", book)["partition"]
    assert (info["edge_cut"], info["edge_balance"], info["node_balance"]) == (0.75, 1, 4 / 3)
    assert [pair[rank].json("nodes", "g") for rank in (0, 1)] == [["bob"], ["ann", "cy"]]
    assert pair[0].run("nodes", "g", "--rank", 1).stdout == "ann\ncy\n"
    assert pair[1].json("owner", "g", "--nodes", "cy,bob") == [1, 0]
    assert "no rank 2" in pair[0].refusal("nodes", "g", "--rank", 2)
    assert "edge cut       75.0%" in pair[1].run("info", "g").stdout
    assert pair[1].edges(["ann", "bob"]) == [("ann", "bob"), ("bob", "ann"), ("ann", "ann")]


def two_rings(size):
    """The even nodes point to each other, and so do the odd."""
    return "".join(f"{(v + step) % size} {v}\n" for v in range(size) for step in (2, 4, 6))


def test_metis_cuts_nothing_that_it_need_not(pair):
    info = pair[0].load(two_rings(200), "--partition", "metis")["partition"]
    assert (info["edge_cut"], info["node_balance"]) == (0, 1)


def test_hotness_gives_each_rank_what_its_seeds_reach(pair):
    even, odd = (pair[0].file("\n".join(map(str, range(i, 200, 8))), f"t{i}") for i in (0, 1))
    flags = ["--partition", "hotness", "--train", odd, "--train", even, "--fanouts", "2,2"]
    pair[0].load(two_rings(200), *flags)
    assert pair[0].json("nodes", "g") == list(range(1, 200, 2))


def test_the_rows_copied_are_the_hottest_for_their_size(pair):
    # Node 0 is the seed. It reaches 1 and 2, and nothing reaches 3. All four are rank 0's.
    edges = "1 0\n2 0\n" + "4 1\n" * 10 + "4 2\n" * 3 + "4 3\n"
    flags = ["--partition", pair[0].file("0\n0\n0\n0\n1\n", "book"), "--ids", "keep"]
    flags += ["--train", pair[0].file("0\n", "train"), "--fanouts", "2,2"]
    for budget, nodes, copied in (("0", 0, 0), ("32%", 2, 5), ("28B", 1, 2), ("100%", 4, 16)):
        part = pair[0].load(edges, *flags, "--hot-rows", budget)["partition"]["parts"][1]
        assert (part["copied_nodes"], part["copied_edges"]) == (nodes, copied)


def test_slashdot_in_ranges_is_imbalanced_and_copies_halve_the_remote_rows(new_cluster):
    cluster = new_cluster(4).start()
    load = ["load", "g", public_data(SLASHDOT), "--overwrite", "--partition"]
    assert "rank 0 has 71% of the edges" in cluster[1].run(*load, "range").stderr

    def remote_share(*flags):
        assert "warning" not in cluster[1].run(*load, *flags).stderr
        before = cluster.traffic()
        for rank in cluster:
            own = np.random.default_rng(1).choice(rank.json("nodes", "g"), 1024, replace=False)
            rank.json(*three_hops("", ",".join(map(str, own))))
        traffic = cluster.traffic() - before
        return traffic["remote_rows"] / traffic["rows"]

    assert 0 < 2 * remote_share("metis", "--hot-rows", "20%") < remote_share("hash")


@pytest.mark.parametrize("ranks", [2, 3, 4])
@pytest.mark.parametrize("transport", ["zeromq", "nccl"])
def test_slashdot_gives_one_daemons_bytes(request, daemon, new_cluster, transport, ranks):
    slashdot = public_data(SLASHDOT)
    if transport == "nccl":
        request.getfixturevalue("gpu_daemon")
    cluster = new_cluster(ranks, f"transport = '{transport}'")
    cluster.start("0" if transport == "nccl" else "cpu")
    daemon.json("load", "g", slashdot, "--overwrite")
    on_gpu = ["--device", "cuda:0"] if transport == "nccl" else []

    def ask(rank, way, *more):
        """The output as it is: parsing it would take longer than drawing it."""
        if way == "subgraph":
            command = ["subgraph", "g", "--nodes", ",".join(map(str, range(0, 9000, 3)))]
        else:
            command = three_hops(way)
        result = rank.run(*command, *more, "--json")
        assert result.returncode == 0, result.stderr
        return result.stdout

    expected = {way: ask(daemon, way) for way in [*WAYS, "subgraph"]}

    def ask_together(asks, *flags):
        with ThreadPoolExecutor(6) as pool:
            same = pool.map(lambda each: ask(*each, *flags) == expected[each[1]], asks)
            assert list(same) == [True] * len(asks)

    for turn, partitioner in enumerate(PARTITIONERS):
        flag = partition_flag(daemon, partitioner, 82_168, ranks)
        info = cluster[turn % ranks].json("load", "g", slashdot, "--overwrite", *flag)
        assert [part["copied_nodes"] for part in info["partition"]["parts"]] == [0] * ranks
        before = cluster.traffic()
        ask_together([(rank, way) for way in expected for rank in cluster])
        ask_together([(cluster[turn % ranks], way) for way in expected], *on_gpu)
        traffic = cluster.traffic() - before
        assert traffic["remote_rows"] > 0
        assert traffic[f"{transport}_bytes"] == traffic["nccl_bytes"] + traffic["zeromq_bytes"] > 0
        assert traffic["exchanges"] <= 3 * traffic["rounds"]
    assert {rank.json("status")["transport"] for rank in cluster} == {transport}


def test_init_writes_the_transport_only_if_it_is_chosen(tmp_path):
    for name, flags in {"default": [], "trusted": ["--transport", "nccl"]}.items():
        assert init("a:1,b:1", tmp_path / name, *flags).returncode == 0
    assert "transport" not in (tmp_path / "default" / "rank-1.toml").read_text()
    assert 'transport = "nccl"' in (tmp_path / "trusted" / "rank-1.toml").read_text()


@pytest.mark.parametrize(
    ("transport", "used", "why"),
    [("auto", "zeromq", "NCCL is not encrypted"), ("nccl", "nccl", "declares the network trusted")],
)
def test_between_machines_nccl_is_used_only_if_it_was_chosen(
    request, new_cluster, transport, used, why
):
    device = "cpu" if transport == "auto" and not shutil.which("nvidia-smi") else "0"
    if device != "cpu":
        request.getfixturevalue("gpu_daemon")
    # To the daemons 0.0.0.0 is no loopback address, yet it leads there.
    hosts = free_hosts(2)
    cluster = new_cluster([each.replace("127.0.0.1", "0.0.0.0") for each in hosts])
    for rank, host in enumerate(hosts):
        cluster.configs[rank] += f"transport = '{transport}'\nlisten = '{host}'"
        on_loopback = {
            "NCCL_HOSTID": str(rank),
            "NCCL_SOCKET_IFNAME": "=lo",
            "NCCL_IB_DISABLE": "1",
        }
        cluster.start_rank(rank, device, env=os.environ | on_loopback)
    cluster.wait_until_up()
    cluster[0].load(two_rings(200), "--partition", "hash")
    cluster[1].json(*three_hops("", "0,1,2,3"))
    status = cluster[1].json("status")
    assert (status["transport"], status["traffic"]["nccl_bytes"] > 0) == (used, used == "nccl")
    assert why in status["why_nccl"] + status["why_no_nccl"]
    assert why in cluster[1].run("status").stdout


def test_where_nccl_does_not_start_hops_go_over_zeromq(gpu_daemon, new_cluster):
    cluster = new_cluster(2)
    for rank in (0, 1):
        # NCCL then sees that they share a GPU, and refuses.
        cluster.start_rank(rank, "0", env=os.environ | {"NCCL_HOSTID": "one"})
    cluster.wait_until_up()
    cluster[0].load(two_rings(200), "--partition", "hash")
    gpu_daemon.load(two_rings(200))
    command = three_hops("", "0,1,2,3")
    assert cluster[1].json(*command) == gpu_daemon.json(*command)
    status = cluster[1].json("status")
    assert (status["transport"], status["traffic"]["nccl_bytes"]) == ("zeromq", 0)
    assert status["traffic"]["zeromq_bytes"] > 0
    assert "NCCL did not start" in cluster[0].log() + cluster[1].log()


@pytest.mark.usefixtures("gpu_daemon")
def test_hotness_partitions_a_large_graph_alike_with_a_gpu_and_without(pair):
    path = pair[0].folder / "large.npy"
    np.save(path, np.random.default_rng(1).integers(0, 500_000, (2, 21_000_000), dtype=np.int32))
    load = ["load", "large", path, "--partition", "hotness", "--hot-rows", "5%"]
    # Any other partition would need --overwrite.
    assert pair[0].json(*load) == pair[0].json(*load, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
