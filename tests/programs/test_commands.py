"""hopctl's commands, their output and their exit statuses."""

import json
import os
import pty
import select
import subprocess

import pytest
from harness import BIN, HANG, run


def test_sample_prints_the_documented_fields(daemon):
    daemon.load_tree()
    flags = ["--fanouts", "-1", "--strategy", "first", "--seed", 2**64 - 1]
    assert daemon.json("sample", "g", "--seeds", "0,0,1", *flags) == {
        "node": [0, 0, 1, 2, 3],
        "row": [2, 3, 2, 3, 4],
        "col": [0, 0, 1, 1, 2],
        "edge": [0, 1, 0, 1, 2],
        "num_sampled_nodes": [3, 2],
        "num_sampled_edges": [5],
        "seed": 2**64 - 1,
    }


@pytest.mark.parametrize(
    ("flags", "nodes", "edges"),
    [
        (["--seeds", "4,2", "--fanouts", "2,2", "--replace"], [2, 0, 0], [0, 0]),
        (["--seeds", "", "--fanouts", "2"], [0, 0], [0]),
        (["--seeds", "1", "--fanouts", "9", "--replace"], [1, 1], [9]),
        (["--seeds", "0", "--fanouts", "-1,-1"], [1, 2, 1], [2, 1]),
        (["--seeds", "0", "--fanouts", "0,2", "--frontier", "new"], [1, 0, 0], [0, 0]),
        (["--seeds", "0", "--fanouts", "0,2", "--frontier", "all"], [1, 0, 2], [0, 2]),
    ],
)
def test_sample_counts(daemon, flags, nodes, edges):
    daemon.load_tree()
    sample = daemon.json("sample", "g", *flags)
    assert (sample["num_sampled_nodes"], sample["num_sampled_edges"]) == (nodes, edges)


def test_the_printed_seed_draws_the_sample_again(daemon):
    daemon.load("".join(f"{leaf} 0\n" for leaf in range(1, 500)))
    command = ["sample", "g", "--seeds", "0", "--fanouts", "10"]
    first = daemon.json(*command)
    assert float(first["seed"]) == first["seed"]
    assert daemon.json(*command, "--seed", first["seed"]) == first
    assert daemon.json(*command)["node"] != first["node"]


@pytest.mark.parametrize("bad", ["5", "100000", "-1", "x", "1.5", "99999999999999999999"])
def test_an_unknown_seed_is_named_and_the_next_request_succeeds(daemon, bad):
    daemon.load_tree()
    assert f"'{bad}'" in daemon.refusal("sample", "g", "--seeds", f"0,{bad}", "--fanouts", 2)
    assert daemon.json("sample", "g", "--seeds", 1, "--fanouts", 2)["node"] == [1, 3]


def test_subgraph_goes_by_target_as_given_and_refuses_a_repeat(daemon):
    daemon.load("b a\nc a\na c\nd c\nb a\n")
    assert daemon.json("subgraph", "g", "--nodes", "c,a,b") == {
        "node": ["c", "a", "b"],
        "row": [1, 2, 0, 2],
        "col": [0, 1, 1, 1],
        "edge": [2, 0, 1, 4],
    }
    assert "'b' is given twice" in daemon.refusal("subgraph", "g", "--nodes", "b,a,b")


def test_list_info_drop_and_status(new_daemon):
    daemon = new_daemon().start()
    assert "no graphs" in daemon.run("list").stdout
    daemon.load_tree("b")
    daemon.load_tree("a")
    info = daemon.json("info", "a")
    assert info.items() >= {"name": "a", "num_nodes": 5, "num_edges": 3, "max_in_degree": 2}.items()
    assert daemon.json("list")[0] == info
    assert daemon.run("list").stdout.splitlines()[:2] == [
        "NAME  NODES  EDGES  MAX IN-DEGREE     HOST  GPU",
        "a         5      3              2  8.0 KiB    -",
    ]
    assert daemon.json("status").items() >= {"device": "cpu", "graphs": 2}.items()
    assert f"process {daemon.process.pid}" in daemon.run("status").stdout
    assert daemon.json("drop", "a") == {"dropped": "a"}
    assert daemon.names() == ["b"]
    for command in ["info", "drop"]:
        assert "no graph 'a'" in daemon.refusal(command, "a")


def test_other_content_needs_overwrite(daemon):
    daemon.load("0 1\n")
    assert daemon.json("load", "g", daemon.file("src,dst\n0,1\n"))["num_edges"] == 1
    assert "--overwrite" in daemon.refusal("load", "g", daemon.file("0 1\n1 0\n"))
    assert daemon.json("info", "g")["num_edges"] == 1


@pytest.mark.parametrize("name", ["", "..", "../g", "a/b", ".g", "a b", "é", "\x1b[2J", "g" * 129])
def test_a_bad_name_is_refused(daemon, name):
    message = daemon.refusal("load", name, daemon.file("0 1\n"))
    assert "cannot name a graph" in message
    assert "\x1b" not in message


def test_ids_stay_text_in_tables_and_json(daemon):
    hostile = ["\x1b[2Jtitle\x07", 'say "hi", {0}', "\u202ezoë\x9b"]
    daemon.load('\x1b[2Jtitle\x07,"say ""hi"", {0}"\n\u202ezoë\x9b,\x1b[2Jtitle\x07\n')
    assert daemon.edges(hostile) == [(hostile[0], hostile[1]), (hostile[2], hostile[0])]
    command = ["sample", "g", "--seeds", '"say ""hi"", {0}"', "--fanouts", "1,1"]
    for output in [daemon.run(*command).stdout, daemon.run(*command, "--json").stdout]:
        assert "title" in output
        assert not set(output) & set("\x1b\x07\x9b\u202e")


def test_a_failure_with_json_still_prints_one_value(daemon):
    result = daemon.run("info", "absent", "--json")
    assert result.returncode == 1
    assert "no graph 'absent'" in json.loads(result.stdout)["error"]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "load g",
        "load g f --src 1",
        "load g f --ids some",
        "load g f --num-nodes -1",
        "sample g --seeds 0",
        "sample g --seeds 0 --fanouts 2,x",
        "sample g --seeds 0 --fanouts 2 --seed -1",
        "sample g --seeds 0 --fanouts 2 --strategy best",
        "sample g --seeds 0 --fanouts 2 --device tpu",
    ],
)
def test_wrong_usage_exits_with_2(daemon, arguments):
    result = daemon.run(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert "--help" in result.stderr


def test_the_daemon_is_found_by_flag_then_variable_then_user(new_daemon):
    daemon = new_daemon()
    daemon.runtime_dir = daemon.folder / "hopd"
    daemon.start()
    plain = {name: value for name, value in os.environ.items() if name != "HOPD_RUNTIME_DIR"}
    here, elsewhere = str(daemon.runtime_dir), str(daemon.folder / "absent")

    def status(*flags, **variables):
        return run(BIN / "hopctl", "status", *flags, env=plain | variables)

    assert status("--runtime-dir", here, HOPD_RUNTIME_DIR=elsewhere).returncode == 0
    assert status(HOPD_RUNTIME_DIR=here).returncode == 0
    assert status(XDG_RUNTIME_DIR=str(daemon.folder)).returncode == 0
    missing = status(HOPD_RUNTIME_DIR=elsewhere, XDG_RUNTIME_DIR=str(daemon.folder))
    assert missing.returncode == 1
    assert elsewhere in missing.stderr


def test_the_progress_bar_is_drawn_only_on_a_terminal(daemon):
    command = ["load", "g", daemon.file("0 1\n"), "--overwrite"]
    assert "%" not in daemon.run(*command).stderr
    ours, theirs = pty.openpty()
    subprocess.run(
        [BIN / "hopctl", "--runtime-dir", daemon.runtime_dir, *command],
        stderr=theirs,
        check=True,
        timeout=HANG,
    )
    drawn = b""
    while b"building [" not in drawn or not drawn.endswith(b"\r\x1b[K"):
        assert select.select([ours], [], [], HANG)[0], drawn
        drawn += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"reading [" + b"#" * 30 + b"] 100%" in drawn
