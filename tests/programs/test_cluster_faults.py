"""Peers that are not who they should be, disks that fail, and links that are cut."""

import contextlib
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import run, wait_until, with_tmpfs

RING = "".join(f"{(node + step) % 60} {node}\n" for node in range(60) for step in (1, 7, 31))
SAMPLE = ["sample", "g", "--seeds", ",".join(map(str, range(60))), "--fanouts", "2,2", "--seed", 7]


def keys_of(config):
    """The public keys, then the secret one."""
    return re.findall(r'"([^"\n]{40})"', config)


def wait_for_trouble(daemon, rank, words):
    wait_until(lambda: words in daemon.json("status")["peers"][rank].get("trouble", ""))
    assert words in daemon.log()
    assert daemon.json("status")["peers_up"] == 1


def test_a_key_that_is_not_listed_is_refused(new_cluster):
    cluster, stranger = new_cluster(2), new_cluster(2)
    right = cluster.configs[1]
    cluster.configs[1] = right.replace(keys_of(right)[-1], keys_of(stranger.configs[1])[-1])
    cluster.start_rank(0)
    cluster.start_rank(1)
    wait_for_trouble(cluster[1], 0, "it refuses this daemon's key")
    wait_for_trouble(cluster[0], 1, "it does not hold the key that is listed for it")
    assert "refused a peer at 127.0.0.1" in cluster[0].log()
    assert "rank 1" in cluster[0].refusal("load", "g", cluster[0].file(RING))

    cluster[1].stop()
    cluster.configs[1] = right
    cluster.start_rank(1)
    cluster.wait_until_up()


def test_a_file_from_another_init_is_refused(new_cluster):
    cluster = new_cluster(2)
    cluster.configs[1] = new_cluster(cluster.hosts).configs[1]
    for rank in (0, 1):
        cluster.start_rank(rank)
    for rank in (0, 1):
        wait_for_trouble(cluster[rank], 1 - rank, "does not hold the key")


def test_another_cluster_size_is_refused(new_cluster):
    cluster = new_cluster(3)
    third = f'"{cluster.hosts[2]}",', f'"{keys_of(cluster.configs[1])[2]}",'
    cluster.configs[1] = cluster.configs[1].replace(third[0], "").replace(third[1], "")
    for rank in (0, 1):
        cluster.start_rank(rank)
    wait_for_trouble(cluster[0], 1, "its cluster size is 2, and this daemon's 3")
    wait_for_trouble(cluster[1], 0, "its cluster size is 3, and this daemon's 2")


def test_a_full_disk_on_rank_0_fails_a_load_and_still_allows_a_drop(new_cluster):
    cluster = new_cluster(2)
    state = cluster[0].graphs_dir.parent
    state.mkdir()
    cluster.start_rank(0, prefix=with_tmpfs(state, "2m"))
    cluster.start_rank(1)
    cluster.wait_until_up()
    cluster[1].load(RING, "--partition", "hash")
    with contextlib.suppress(OSError):
        Path(f"/proc/{cluster[0].process.pid}/root{state}/filler").write_bytes(bytes(2 << 20))
    many = cluster[1].file("0 1\n" * 200_000)
    assert re.search("rank 0 .*No space", cluster[1].refusal("load", "g", many, "--overwrite"))
    assert cluster[1].json(*SAMPLE)["num_sampled_edges"] == [120, 0]
    cluster[1].json("drop", "g")
    assert cluster[0].names() == cluster[1].names() == []
    assert not any(cluster[1].graphs_dir.iterdir())


@pytest.mark.parametrize("folder", [".", "graphs"])
def test_a_rank_that_cannot_write_stops_a_load_and_a_drop(new_cluster, folder):
    cluster = new_cluster(2)
    cluster.start_rank(0)
    as_any_user = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    cluster.start_rank(1, prefix=as_any_user)
    cluster.wait_until_up()
    cluster[0].load(RING)
    locked = cluster[1].graphs_dir.parent / folder
    locked.chmod(0o500)
    for command in (["drop", "g"], ["load", "g", cluster[0].file("0 1\n"), "--overwrite"]):
        assert re.search("rank 1 .*Permission denied", cluster[0].refusal(*command))
    locked.chmod(0o700)
    assert [rank.json("info", "g")["num_edges"] for rank in cluster] == [180, 180]


@pytest.fixture
def network():
    """Three namespaces with a cable between each two. Gives their names, and a way to cut one."""
    names = [f"hopd-{os.getpid()}-{rank}" for rank in range(3)]
    if not shutil.which("ip") or run("ip", "netns", "add", names[0]).returncode != 0:
        pytest.skip("network namespaces need root and iproute2")

    def ip(rank, command):
        result = run("ip", "-n", names[rank], *command.split())
        assert result.returncode == 0, result.stderr

    def set_cable(one, other, state):
        ip(one, f"link set to{other} {state}")
        if state == "up":
            ip(one, f"route replace 10.0.0.{other + 1} dev to{other}")

    try:
        for name in names[1:]:
            run("ip", "netns", "add", name)
        for rank in range(3):
            ip(rank, "link set lo up")
            ip(rank, f"address add 10.0.0.{rank + 1}/32 dev lo")
        for one, other in ((0, 1), (0, 2), (1, 2)):
            ip(one, f"link add to{other} type veth peer name to{one} netns {names[other]}")
            set_cable(one, other, "up")
            set_cable(other, one, "up")
        yield names, set_cable
    finally:
        for name in names:
            run("ip", "netns", "delete", name)


def test_a_cut_link_fails_jobs_by_name_and_heals(network, new_cluster, daemon):
    names, set_cable = network
    cluster = new_cluster([f"10.0.0.{rank + 1}:7400" for rank in range(3)], "deadline = 3")
    for rank in range(3):
        cluster.start_rank(rank, prefix=["ip", "netns", "exec", names[rank]])
    cluster.wait_until_up()
    cluster[0].load(RING, "--ids", "keep", "--partition", "range")
    cluster[0].load_tree("whole")
    daemon.load(RING, "--ids", "keep")
    expected = daemon.json(*SAMPLE)

    def expect_whole():
        cluster.wait_until_up()
        before = cluster.traffic()
        assert [rank.json(*SAMPLE) for rank in cluster] == [expected] * 3
        assert (cluster.traffic() - before)["zeromq_bytes"] > 0

    # Rank 2 alone.
    expect_whole()
    for other in (0, 1):
        set_cable(2, other, "down")
    assert "rank 2 (10.0.0.3:7400)" in cluster[0].refusal(*SAMPLE)
    assert re.search(r"rank [01] \(10", cluster[2].refusal(*SAMPLE))
    wait_until(lambda: [cluster.peers_up(rank) for rank in range(3)] == [2, 2, 1])
    assert cluster[2].json("sample", "whole", "--seeds", 0, "--fanouts", 2)["node"] == [0, 1, 2]
    for other in (0, 1):
        set_cable(2, other, "up")
    expect_whole()

    # Rank 2 sees both others, who do not see each other. It stays with the lower.
    set_cable(0, 1, "down")
    assert "rank 1 (10.0.0.2:7400)" in cluster[0].refusal(*SAMPLE)
    wait_until(lambda: [cluster.peers_up(rank) for rank in range(3)] == [2, 1, 2])
    assert "rank 1 (10.0.0.2:7400)" in cluster[2].refusal(*SAMPLE)
    one_hop = ["sample", "g", "--seeds", "0,59", "--fanouts", 2, "--seed", 7]
    assert cluster[2].json(*one_hop) == daemon.json(*one_hop)
    set_cable(0, 1, "up")
    expect_whole()

    # Rank 0 reaches rank 1's port, but not the other way round.
    rule = ["to", "10.0.0.1", "dport", 7400, "blackhole"]
    assert run("ip", "-n", names[1], "rule", "add", *rule).returncode == 0
    assert "rank 0 (10.0.0.1:7400)" in cluster[1].refusal(*SAMPLE)
    assert "rank 1 (10.0.0.2:7400)" in cluster[0].refusal(*SAMPLE)
    assert run("ip", "-n", names[1], "rule", "delete", *rule).returncode == 0
    expect_whole()
