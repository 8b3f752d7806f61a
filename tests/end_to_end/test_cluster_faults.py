"""Peers that are not who they should be, and links that are cut."""

import os
import re
import shutil

import pytest
from harness import run, wait_until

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
    one_hop = ["sample", "g", "--seeds", "0,59", "--fanouts", 2, "--seed", 7]
    assert cluster[2].json(*one_hop) == daemon.json(*one_hop)
    set_cable(0, 1, "up")
    expect_whole()
