"""Weights, times and links, through hopctl."""

from datetime import datetime, timezone

import numpy as np
import pytest
from harness import SEEDS, SLASHDOT, public_data


def sample(daemon, flags):
    return daemon.json("sample", "g", "--seeds", 0, *flags.split())


def test_a_weight_of_zero_is_not_eligible(daemon):
    loaded = daemon.load("w,src,dst\n0,1,0\n1,2,0\n0.0,3,0\n+3e0,4,0\n", "--weight", "w")
    assert (loaded["weight_attr"], loaded["time_attr"]) == ("weight", None)
    [(name, weights)] = loaded["edge_attrs"].items()
    assert (name, weights["dtype"], weights["shape"]) == ("weight", "float64", [4])
    assert sample(daemon, "--fanouts -1 --strategy weighted")["node"] == [0, 2, 4]
    assert sample(daemon, "--fanouts -1")["node"] == [0, 1, 2, 3, 4]


def test_large_times_are_ordered_exactly(daemon):
    daemon.load(f"1 0 {2**53 + 1}\n2 0 {2**53}\n", "--time", 3)
    for strategy, source in ("latest", 1), ("first", 2):
        found = sample(daemon, f"--fanouts 1 --seed-times {2**53 + 8} --strategy {strategy}")
        assert (found["node"], found["batch"]) == ([0, source], [0, 0])


@pytest.mark.parametrize(
    "date",
    [
        "2020-02-29",
        "1969-12-31 23:59",
        "2020-01-31T23:59:59.5",
        "2020-01-31T23:59:59.123456000Z",
        "2020-01-01T00:30:00+01:00",
        "2020-01-01 00:30:00-0330",
    ],
)
def test_dates_are_microseconds_in_utc(daemon, date):
    daemon.load(f"from,to,when\n1,0,{date}\n", "--time", "when")
    moment = datetime.fromisoformat(date)
    since = moment.replace(tzinfo=moment.tzinfo or timezone.utc) - datetime(
        1970, 1, 1, tzinfo=timezone.utc
    )
    microseconds = since // since.resolution
    for given, strict, edges in (
        (microseconds, [], 1),
        (microseconds, ["--strict"], 0),
        (date, [], 1),
    ):
        found = daemon.json(
            "sample", "g", "--seeds", 0, "--fanouts", 1, f"--seed-times={given}", *strict
        )
        assert found["num_sampled_edges"] == [edges]


@pytest.mark.parametrize(
    ("flag", "values", "words"),
    [
        *(("--weight", [1, bad], f"the weight '{bad}'") for bad in ("-1", "nan", "inf", "", "x")),
        *(
            ("--time", ["2020-01-01", bad], f"the time '{bad}'")
            for bad in ("2021-02-29", "13/13/2020", "2020-01-01T24:00")
        ),
        ("--time", ["2020-01-01", "2020-01-01T00:00:00.1234567"], "the date '2020"),
        ("--time", [1, "nan"], "the time 'nan'"),
        ("--time", [1, 2**63], f"the time '{2**63}'"),
        ("--time", [1, "2020-01-01"], "the times mix"),
        ("--time", [2**53 + 1, 0.5], f"the time {2**53 + 1} is no exact"),
    ],
)
def test_a_bad_weight_or_time_is_refused_with_its_line(daemon, flag, values, words):
    path = daemon.file("".join(f"1,0,{value}\n" for value in values))
    assert f"line 2: {words}" in daemon.refusal("load", "bad", path, flag, 3)
    assert "bad" not in daemon.names()


def test_a_bad_weight_below_a_row_of_two_lines_is_refused_with_its_own_line(daemon):
    plain = "".join(f"{source},0,1,x\n" for source in range(2, 22))
    path = daemon.file(plain + '1,0,1,"a\nb"\n' + "1,0,-1,x\n" + plain)
    assert "line 23: the weight '-1'" in daemon.refusal("load", "bad", path, "--weight", 3)


def test_a_date_is_never_cut_short_or_compared_with_a_number(daemon):
    split = daemon.file("1 0 2020-01-31 23:59:59\n")
    assert "time of day" in daemon.refusal("load", "bad", split, "--time", 3)
    daemon.load("1 0 1600000000\n", "--time", 3)
    asking = ["sample", "g", "--seeds", 0, "--fanouts", 1, "--seed-times", "2013-01-01"]
    assert "no known unit" in daemon.refusal(*asking)


def test_what_a_graph_lacks_is_named(daemon):
    daemon.load_tree()
    for flags, words in ("--strategy weighted", "--weight"), ("--seed-times 1", "--time"):
        assert words in daemon.refusal("sample", "g", "--seeds", 0, "--fanouts", 1, *flags.split())
    assert "both nodes and weights" in daemon.refusal(
        "load", "bad", daemon.file("1 0 5\n"), "--weight", 2
    )


def test_links_are_in_the_files_own_ids(daemon):
    daemon.load("a b\nb a\nc b\n", "--no-header")
    command = ["links", "g", "--sources", "a", "--targets", "b", "--fanouts", -1]
    found = daemon.json(*command, "--exclude", "reverse")
    assert (found["node"], found["edge"]) == (["a", "b", "c"], [2])
    assert (found["link_sources"], found["link_targets"], found["positives"]) == ([0], [1], 1)
    found = daemon.json(
        *command, "--negatives", "triplet", "--amount", 50, "--check-negatives", "--seed", 1
    )
    assert {found["node"][each] for each in found["link_targets"][1:]} == {"a", "c"}
    assert "negative" in daemon.run(*command, "--negatives", "binary").stdout


def test_published_float_times_admit_exactly_the_earlier_edges(daemon):
    path = public_data("bitcoin-otc/soc-sign-bitcoinotc.csv.gz")
    daemon.json("load", "g", path, "--time", 4, "--overwrite")
    rows = np.loadtxt(path, delimiter=",")
    into = np.flatnonzero(rows[:, 1] == 35)
    found = daemon.json(
        "sample", "g", "--seeds", 35, "--fanouts", -1, "--seed-times", rows[into[100], 3]
    )
    assert found["edge"] == into[:101].tolist()
    assert "the weight '-1'" in daemon.refusal("load", "bad", path, "--weight", 3)


def test_labor_needs_fewer_nodes_than_uniform(daemon):
    daemon.json("load", "g", public_data(SLASHDOT), "--overwrite")
    command = ["sample", "g", "--seeds", SEEDS, "--fanouts", "15,10,5", "--strategy"]
    labor, uniform = (
        np.mean([len(daemon.json(*command, strategy, "--seed", seed)["node"]) for seed in range(5)])
        for strategy in ("labor", "uniform")
    )
    print(labor, uniform)
    assert labor < 0.8 * uniform
