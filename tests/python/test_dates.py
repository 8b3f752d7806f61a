"""Dates in files, frames and arrays, and as seed times. Python's datetime is the reference."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import hopd

MARCH_4 = 1_614_816_000_000_000
APRIL_3 = MARCH_4 + 30 * 86_400_000_000


def microseconds(moment):
    return (moment - datetime(1970, 1, 1)) // timedelta(microseconds=1)


@pytest.fixture(params=["file", "frame"])
def times_of(request, load):
    def times_of(texts, **options):
        frame = pd.DataFrame({"src": 0, "dst": 1, "time": texts})
        data = frame if request.param == "frame" else frame.to_csv(index=False)
        graph = load(data, time="time", **options)
        assert graph.times_are_dates
        return graph.edge_attr("time").tolist()

    return times_of


@pytest.mark.parametrize(
    "text",
    [
        *("2021/03/04", "4 Mar 2021", "2021-03-04 00:00:00 UTC", "2021-03-04 0:00"),
        *("March 4, 2021", "04-MAR-21", "Thu, 04 Mar 2021 01:00:00 +0100", "2021.03.04 12:00 AM"),
    ],
)
def test_a_date_that_shows_its_order_is_read(times_of, text):
    assert times_of([text]) == [MARCH_4]


@pytest.mark.parametrize(
    "spelling",
    ["%d.%m.%Y", "%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y %H:%M", "%d %B %Y", "%m-%d-%Y", "%d.%m.%y"],
)
def test_the_whole_column_settles_day_and_month(times_of, spelling):
    draw = random.Random(spelling)
    moments = [datetime(2021, 3, 4), datetime(2020, 1, 31)]
    moments += (moments[0] + timedelta(seconds=draw.randrange(10**8)) for _ in range(200))
    texts = [each.strftime(spelling) for each in moments]
    assert times_of(texts) == [microseconds(datetime.strptime(each, spelling)) for each in texts]


def test_an_open_order_is_asked_for_and_a_mixed_one_refused(times_of):
    with pytest.raises(hopd.Error, match="date_format= '%d/%m/%Y' or '%m/%d/%Y'"):
        times_of(["04/03/2021"])
    assert times_of(["04/03/2021"], date_format="%d/%m/%Y") == [MARCH_4]
    assert times_of(["04/03/2021"], date_format="%m/%d/%Y") == [APRIL_3]
    assert times_of([20210304], date_format="%Y%m%d") == [MARCH_4]
    with pytest.raises(hopd.Error, match="another order"):
        times_of(["31/01/2021", "01/31/2021"])


def test_each_relation_may_have_its_own_format(load, saved, daemon):
    path = saved("0,0,04/03/2021\n")
    formats = {"a:x:a": "%d/%m/%Y", "a:y:a": "%m/%d/%Y"}
    flags = [f"--relation={name}={path}" for name in formats]
    flags += [f"--date-format={name}={each}" for name, each in formats.items()]
    daemon.json("load", "dated", *flags, "--time", 3)
    graph = load(dict.fromkeys(formats, path), time=3, date_format=formats)
    for each in graph, graph.client.graph("dated"):
        assert [each.edge_attr("time", name)[0] for name in formats] == [MARCH_4, APRIL_3]


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "s", "us", "ns"])
def test_an_array_of_dates_is_read_exactly(client, daemon, tmp_path, unit):
    dates = np.array(["1961-07-09T01:02:03.000004", "2021-03-04"], "datetime64[us]")
    dates = dates.astype(f">M8[{unit}]")
    np.save(tmp_path / "t.npy", dates)
    assert daemon.load("0 1\n", "--node-times", tmp_path / "t.npy")["times_are_dates"]
    expected = dates.astype("datetime64[us]").view(np.int64)
    assert client.graph("g").node_attr("time").tolist() == expected.tolist()


@pytest.mark.parametrize(("value", "words"), [("NaT", "missing"), (1, "microseconds")])
def test_a_date_that_cannot_be_kept_is_refused(load, tmp_path, value, words):
    np.save(tmp_path / "t.npy", np.array([value, value], "datetime64[ns]"))
    with pytest.raises(hopd.Error, match=words):
        load("0 1\n", node_attrs={"t": tmp_path / "t.npy"}, time="t")


def test_times_in_a_node_table_are_not_rounded(load, saved):
    graph = load("0 1\n", node_attrs={"t": saved("1,1614816001\n0,1614816002\n")}, time="t")
    assert graph.node_attr("t").tolist() == [1614816002, 1614816001]


IN_1998 = "1,0,1998-02-01\n2,0,1998-04-01\n"
MARCH_1998 = datetime(1998, 3, 1)


@pytest.mark.parametrize(
    "time",
    [
        *(MARCH_1998, date(1998, 3, 1), "1 Mar 1998", np.datetime64("1998-03-01")),
        *(pd.Timestamp(MARCH_1998, tz="Asia/Tokyo"), microseconds(MARCH_1998)),
    ],
)
def test_a_seed_time_may_be_any_kind_of_date(load, time):
    graph = load(IN_1998, time=3)
    assert np.asarray(graph.sample([0], [-1], seed_times=[time]).node).tolist() == [0, 1]
    loaders = pytest.importorskip("hopd.pyg")
    (batch,) = loaders.NeighborLoader(graph, [-1], [0], [time], time_attr="time")
    assert batch.n_id.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("unit", "scale"), [("seconds", 1), ("milliseconds", 10**3), ("nanoseconds", 10**9)]
)
def test_a_seed_time_in_another_unit_is_refused(load, unit, scale):
    graph, times = load(IN_1998, time=3), [microseconds(MARCH_1998) // 10**6 * scale]
    for ask in (
        lambda: graph.sample([0], [-1], seed_times=times),
        lambda: graph.stream([0], [-1], seed_times=times),
        lambda: graph.sample_links([1], [0], [-1], seed_times=times),
    ):
        with pytest.raises(hopd.ArgumentError, match=f"looks like {unit} "):
            ask()


def test_the_least_and_the_greatest_time_still_mean_none_and_all(load):
    batch = load(IN_1998, time=3).sample([0, 0], [-1], seed_times=[0, 2**63 - 1])
    assert np.asarray(batch.batch).tolist() == [0, 1, 1, 1]
