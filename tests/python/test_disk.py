"""Attributes on disk, through faults of the disk and of the daemon."""

import contextlib
import itertools
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from cgroups import memory_limit
from harness import BIN, BUILD, run, wait_until, with_tmpfs

import hopd

NODES, COLUMNS = 20_000, 256  # Four rows fill a block, and the table keeps its checksums.
ENDS = np.random.default_rng(1).integers(NODES, size=(2, 40_000))
X = np.arange(NODES * COLUMNS, dtype=np.float32).reshape(NODES, COLUMNS)
ON_DISK = "memory.host_graphs = 2_300_000"  # Three versions' topology fits.


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu_daemon")
    return "auto" if request.param == "gpu" else "cpu"


@pytest.fixture
def served(new_daemon, device):
    return new_daemon().start(
        f"{ON_DISK}\nmemory.gpu_graphs = 0\nsmall_jobs_on_cpu = false", device
    )


def load(daemon, x=X, name="g", **options):
    client = hopd.connect(daemon.runtime_dir, reconnect_wait=0)
    return client.load(name, ENDS, features=x, **options)


def rows_of(graph, nodes):
    return np.array(graph.sample(nodes, [], attrs=["x"]).node_attrs["x"])


def is_whole(daemon, x=X, name="g"):
    return np.array_equal(rows_of(hopd.connect(daemon.runtime_dir).graph(name), range(NODES)), x)


def files(daemon):
    return {path for path in daemon.graphs_dir.rglob("*") if path.is_file()}


def file_of_rows(daemon):
    [path] = [each for each in files(daemon) if each.stat().st_size == X.nbytes]
    return path


def flip_a_bit(path, offset):
    """As a failing disk would: the file's time stays."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        [byte] = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 1]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def bytes_read(daemon):
    counts = Path(f"/proc/{daemon.process.pid}/io")
    if not counts.exists():
        pytest.skip("this kernel does not count a process's reads")
    return int(counts.read_text().split()[1])


@pytest.mark.parametrize(
    ("harm", "words", "lost"),
    [
        (lambda path: flip_a_bit(path, 15_001 * 1024), "does not match its checksum", [150]),
        (lambda path: os.truncate(path, 19_750 * 1024 + 7), "is cut short", [197, 198, 199]),
        (Path.unlink, "", []),
    ],
    ids=["damaged", "cut", "deleted"],
)
def test_harm_to_the_file_fails_only_the_batches_that_need_it(served, harm, words, lost):
    graph, other = load(served), load(served, -X[:, :100], "other")
    path = file_of_rows(served)
    stream = graph.stream(range(NODES), [], batch_size=100, attrs=["x"])
    assert np.array_equal(next(stream).node_attrs["x"], X[:100])
    harm(path)
    failed = []
    for number in range(1, NODES // 100):
        try:
            rows = next(stream).node_attrs["x"]
        except hopd.Error as error:
            assert all(each in str(error) for each in ("'g'", "'x'", str(path), words))  # noqa: PT017
            failed.append(number)
            stream = graph.stream(
                range(NODES), [], batch_size=100, attrs=["x"], first_batch=number + 1
            )
        else:
            assert np.array_equal(rows, X[100 * number : 100 * number + 100])
    assert failed == lost
    assert np.array_equal(rows_of(other, range(NODES)), -X[:, :100])
    assert len(graph.sample([15_001, NODES - 1], [3]).node) >= 2
    assert list(served.json("status")["unstored"]) == ["g"]

    del graph, stream
    load(served)
    assert is_whole(served)
    assert not served.json("status")["unstored"]
    served.stop()
    assert is_whole(served.start())


def test_a_full_disk_refuses_a_load_and_spares_a_running_stream(served):
    stream = load(served).stream(range(NODES), [], batch_size=100, attrs=["x"])
    first, before = next(stream), files(served)
    resource.prlimit(served.process.pid, resource.RLIMIT_FSIZE, (X.nbytes - 1, -1))
    with pytest.raises(hopd.Error, match=r"'x' does not fit.*could not put it on disk.*space"):
        load(served, X + 1, overwrite=True)
    assert files(served) == before
    rows = [np.array(each.node_attrs["x"]) for each in itertools.chain([first], stream)]
    assert np.array_equal(np.concatenate(rows), X)


def test_a_load_survives_a_kill_at_any_point(new_daemon):
    daemon = new_daemon().start(ON_DISK)
    load(daemon, X + 1)
    new = files(daemon)
    load(daemon, overwrite=True)
    old = files(daemon)
    for call in itertools.count(1):
        daemon.stop()
        preload = {"LD_PRELOAD": str(BUILD / "stand-in/libkill_at.so")}
        daemon.start(ON_DISK, env=os.environ | preload | {"HOPD_TEST_KILL_AT": str(call + 2)})
        with contextlib.suppress(hopd.Error):
            load(daemon, X + 1, overwrite=True)
            break
        daemon.stop(signal.SIGKILL)
        daemon.start(ON_DISK)
        assert files(daemon) in (old, new)
        assert is_whole(daemon, X if files(daemon) == old else X + 1)
        load(daemon, overwrite=True)
    assert call > 6
    assert is_whole(daemon, X + 1)


def test_start_up_reads_only_the_checksums_and_any_budget_opens_the_graph(new_daemon):
    daemon = new_daemon().start()
    load(daemon)
    daemon.stop()
    assert bytes_read(daemon.start(ON_DISK)) < X.nbytes / 4
    assert is_whole(daemon)
    with pytest.raises(hopd.ArgumentError, match=r"is on disk.*Gather"):
        hopd.connect(daemon.runtime_dir).graph("g").node_attr("x")

    daemon.stop()
    flip_a_bit(file_of_rows(daemon).with_suffix(".sums"), 100)
    assert is_whole(daemon.start(ON_DISK)), "the checksums can be computed again"
    daemon.stop()
    flip_a_bit(file_of_rows(daemon), 100)
    assert "checksum" in daemon.start(ON_DISK).refusal("info", "g")


def test_one_graphs_attributes_leave_room_for_the_next_ones_edges_at_start_up(new_daemon):
    config = f"memory.host_graphs = {X.nbytes + 1_000_000}"
    daemon = new_daemon().start(config)
    load(daemon, None, "second")
    load(daemon, name="first")
    daemon.stop()
    assert daemon.start(config).names() == ["first", "second"]
    assert is_whole(daemon, name="first")


def test_equal_tables_share_a_file_and_a_temporary_graph_leaves_none(new_daemon):
    daemon = new_daemon().start(ON_DISK)
    graph = load(daemon, node_attrs={"twin": X})
    inode = file_of_rows(daemon).stat().st_ino
    load(daemon, labels=np.zeros(NODES, np.int8), overwrite=True)
    assert file_of_rows(daemon).stat().st_ino == inode
    assert np.array_equal(graph.sample([3], [], attrs=["twin"]).node_attrs["twin"], X[[3]])

    del graph
    wait_until(lambda: daemon.json("status")["host_graph_bytes"]["used"] < 750_000)
    before = files(daemon)
    temporary = load(daemon, X + 1, temporary=True)
    assert np.array_equal(rows_of(temporary, [9, 2]), X[[9, 2]] + 1)
    del temporary
    wait_until(lambda: files(daemon) == before)


def test_part_files_load_as_one_array_and_unlike_ones_are_refused(daemon, tmp_path):
    for number, rows in enumerate(np.split(X, [7, 7, 3000, *range(9000, NODES, 1500)])):
        np.save(tmp_path / f"x-{number}.npy", np.asfortranarray(rows) if number == 3 else rows)
    whole = load(daemon, temporary=True)
    assert load(daemon, tmp_path, temporary=True).version == whole.version
    narrow = [load(daemon, each, store={"x": "int8"}, temporary=True) for each in (X, tmp_path)]
    assert narrow[0].version == narrow[1].version != whole.version

    np.save(tmp_path / "x-2.npy", X[7:3000, :9])
    with pytest.raises(hopd.Error, match=r"x-2.npy: its rows are float32 \[9\].*are float32 \[256"):
        load(daemon, tmp_path / "x-*.npy")
    (tmp_path / "x-2.npy").unlink()
    with pytest.raises(hopd.Error, match="Give a row for each"):
        load(daemon, tmp_path, num_nodes=NODES)


def test_a_state_directory_in_memory_is_no_disk(new_daemon):
    daemon = new_daemon()
    daemon.graphs_dir.parent.mkdir()
    daemon.start(ON_DISK, prefix=with_tmpfs(daemon.graphs_dir.parent, "100m"))
    with pytest.raises(hopd.Error, match=r"raise memory\.host_graphs"):
        load(daemon)


@pytest.mark.skipif("HOPD_TEST_PATIENCE" in os.environ, reason="under a sanitizer")
def test_a_table_larger_than_a_cgroup_is_loaded_and_served_within_it(new_daemon, tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (NODES, 4000))
    x[:] = np.arange(NODES)[:, None]
    x.flush()
    np.save(tmp_path / "edges.npy", ENDS)
    with memory_limit(200) as group:
        daemon = new_daemon().start(prefix=group.prefix)
        try:
            hopctl = *group.prefix, BIN / "hopctl", "--runtime-dir", daemon.runtime_dir
            tables = tmp_path / "edges.npy", "--features", tmp_path / "x.npy"
            loaded = run(*hopctl, "load", "g", *tables, "--num-nodes", NODES)
            assert loaded.returncode == 0, loaded.stderr
            assert "are read from disk" in loaded.stderr
            graph = hopd.connect(daemon.runtime_dir).graph("g")
            for batch in graph.stream(range(NODES), [], batch_size=200, attrs=["x"], shuffle=True):
                assert np.array_equal(batch.node_attrs["x"], x[np.array(batch.node)])
            assert group.kills() == 0
        finally:
            daemon.stop()
