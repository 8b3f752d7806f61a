"""Private daemons, signals, forks and exits."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from cgroups import memory_limit
from graphs import TREE, python, random_edges
from harness import HANG, run, wait_until

import hopd


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(") ")[2][0] != "Z"


@pytest.fixture
def spawn():
    children = []

    def start(script):
        command = [sys.executable, "-uc", textwrap.dedent(script)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        children.append(subprocess.Popen(command, **pipes, text=True, start_new_session=True))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        with child:
            child.wait(HANG)


def test_a_private_daemon_is_found_by_children_and_leaves_nothing(no_daemon):
    before = os.environ["HOPD_RUNTIME_DIR"]
    with hopd.start("cpu", threads=1) as client:
        batch = client.load("g", TREE).sample([0], [-1])
        assert python("import hopd; print(hopd.connect().list())") == "['g']\n"
        pid = client.status()["pid"]
    assert (is_running(pid), Path(client.runtime_dir).parent.exists()) == (False, False)
    assert (os.environ["HOPD_RUNTIME_DIR"], batch.node.tolist()) == (before, [0, 1, 2])


def test_a_private_daemon_that_cannot_start_says_why(tmp_path):
    (tmp_path / "hopd.toml").write_text("colour = 1")
    with pytest.raises(hopd.Error, match=r"did not start.*colour"):
        hopd.start(config=tmp_path / "hopd.toml")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSEGV])
def test_a_private_daemon_is_restarted_however_young_it_dies(no_daemon, how):
    with hopd.start("cpu") as client:
        graph = client.load("g", TREE)
        for _ in range(3):
            pid = client.status()["pid"]
            os.kill(pid, how)
            wait_until(lambda pid=pid: not is_running(pid))
            assert graph.sample([0], [-1]).node.tolist() == [0, 1, 2]


def test_a_stream_that_outgrows_its_trainers_cgroup_fails_alone(no_daemon):
    script = """if True:
        import hopd, numpy
        held = numpy.ones(700 << 20, numpy.uint8)
        client = hopd.start("cpu")
        graph = client.load("g", numpy.random.randint(1000, size=(2, 100_000)))
        pid, kept = client.status()["pid"], []
        try:
            kept.extend(graph.stream([0] * 10**6, [-1], batch_size=2000))
        except hopd.OutOfMemoryError as error:
            print("cgroup" in str(error), len(kept) > 0, end=" ")
        del kept, held
        print(len(graph.sample([0], [1]).row), client.status()["pid"] == pid)
    """
    with memory_limit(850) as group:
        result = run(*group.prefix, sys.executable, "-c", script)
        assert (result.stdout, group.kills()) == ("True True 1 True\n", 0), result.stderr


@pytest.mark.parametrize("end", [signal.SIGKILL, None])
def test_a_private_daemon_outlives_ctrl_c_and_its_thread_but_not_its_parent(spawn, end):
    child = spawn("""
        import concurrent.futures, os, time, hopd
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.submit(hopd.start, "cpu")
        try:
            print(hopd.connect().status()["pid"], os.environ["HOPD_RUNTIME_DIR"])
            for _ in range(6000):  # A signal just before a sleep is only handled after it.
                time.sleep(0.01)
        except KeyboardInterrupt:
            print(hopd.connect().status()["pid"])
        input()
    """)
    pid, folder = child.stdout.readline().split()
    os.killpg(child.pid, signal.SIGINT)
    assert child.stdout.readline().strip() == pid
    child.send_signal(end) if end else child.communicate("\n", HANG)
    wait_until(lambda: not is_running(pid) and not Path(folder).parent.exists())


def test_a_wait_lets_other_threads_run_and_ends_at_ctrl_c(new_daemon):
    daemon = new_daemon().start()
    script = """
        import os, signal, sys, threading, hopd
        folder, pid = sys.argv[1], int(sys.argv[2])
        client = hopd.connect(folder, silence_limit=600)
        graph = client.load("g", [[1, 2, 3], [0, 0, 1]])
        stream = graph.stream([0, 1], [-1], batch_size=1)
        os.kill(pid, signal.SIGSTOP)
        for wait in (
            lambda: graph.sample([0], [1]),
            lambda: next(stream),
            lambda: client.load("h", [[1, 2, 3], [0, 0, 1]]),
            lambda: hopd.connect(folder, silence_limit=600),
        ):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                wait()
            except KeyboardInterrupt:
                print("interrupted")
        os.kill(pid, signal.SIGCONT)
        print([batch.node.tolist() for batch in stream])
    """
    try:
        output = python(script, daemon.runtime_dir, daemon.process.pid)
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert output == "interrupted\n" * 4 + "[[0, 1, 2], [1, 3]]\n"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_sample_from_their_parents_handle(client, method, tmp_path):
    client.load("random", random_edges(1000, 20_000))
    (tmp_path / "parent.py").write_text(
        textwrap.dedent("""
            import multiprocessing, sys, hopd

            def draw(graph):
                stream = graph.stream(range(100), [3], batch_size=10, seed=1)
                return [batch.node.tolist() for batch in stream]

            def child(graph, results):
                results.put(draw(graph))

            if __name__ == "__main__":
                graph = hopd.connect().graph("random")
                stream = graph.stream(range(100), [3], batch_size=10, seed=1)
                first = next(stream)
                context = multiprocessing.get_context(sys.argv[1])
                results = context.Queue()
                for _ in range(2):
                    context.Process(target=child, args=(graph, results)).start()
                theirs = [results.get(), results.get()]
                print(theirs == [[batch.node.tolist() for batch in [first, *stream]]] * 2)
        """)
    )
    result = subprocess.run(
        [sys.executable, tmp_path / "parent.py", method],
        capture_output=True,
        text=True,
        timeout=HANG,
    )
    assert (result.returncode, result.stdout) == (0, "True\n"), result.stderr


def test_a_forked_child_keeps_its_own_batch(client):
    client.load("random", random_edges(1000, 20_000))
    script = """
        import os, hopd, numpy
        graph = hopd.connect().graph("random")
        batch = graph.sample(range(900), [3], seed=1)
        view = numpy.from_dlpack(batch.node)
        wait, go = os.pipe()
        for child in range(2):
            view[0] = child
            expected = view.tolist()
            if os.fork() == 0:
                os.read(wait, 1)
                is_own = view.tolist() == batch.node.tolist() == expected
                later = graph.sample([7], [3])
                view[:] = -1
                del batch, view
                os._exit(int(not is_own or later.node[0] != 7))
        del batch, view
        kept = [graph.sample(range(100, 1000), [3]) for _ in range(5)]
        os.write(go, b"go")
        print(os.wait()[1], os.wait()[1], min(each.node.numpy().min() for each in kept))
    """
    assert python(script) == "0 0 0\n"


def test_a_write_through_torch_to_the_graphs_own_arrays_stays_private(client):
    pytest.importorskip("torch")
    client.load("tree", TREE, features=[[1.0], [2], [3], [4]], edge_attrs={"w": [5, 6, 7]})
    script = """
        import hopd, torch
        graph = hopd.connect().graph("tree")
        def arrays():
            return graph.node_attr("x"), graph.edge_attr("w"), graph.csc().offsets
        print([torch.from_numpy(each).sub_(1).sum().item() for each in arrays()])
        print([each.sum().item() for each in arrays()])
        print(graph.sample([0], [-1], attrs=["x"]).node_attrs["x"].tolist())
    """
    assert python(script) == "[6.0, 15, 6]\n[10.0, 18, 11]\n[[1.0], [2.0], [3.0]]\n"


def test_a_forked_child_that_exits_leaves_the_private_daemon_running():
    script = """
        import os, sys, hopd
        client = hopd.start("cpu")
        if os.fork() == 0:
            sys.exit(len(client.list()))
        print(os.wait()[1], client.status()["device"])
    """
    assert python(script) == "0 cpu\n"


def test_a_program_may_end_with_batches_alive_and_threads_sampling():
    script = """
        import threading, time, hopd, numpy
        graph = hopd.start("cpu").load("g", [[1, 2, 3], [0, 0, 1]])
        stream = graph.stream([0] * 1000, [-1], batch_size=1)
        kept = next(stream), numpy.from_dlpack(next(stream).node), next(stream).node.__dlpack__()

        def sample_for_ever():
            while True:
                graph.sample([0], [-1])

        for _ in range(3):
            threading.Thread(target=sample_for_ever, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert python(script) == "done\n"


def test_a_stopped_client_delays_no_other_and_loses_nothing(client, spawn):
    graph = client.load("random", random_edges(1000, 20_000))
    total = sum(
        batch.node.numpy().sum()
        for batch in graph.stream(range(1000), [5, 5], batch_size=4, seed=1)
    )
    reader = """
        import hopd
        stream = hopd.connect().graph("random").stream(range(1000), [5, 5], batch_size=4, seed=1)
        batches = [next(stream), next(stream)]
        print("reading")
        input()
        print(sum(batch.node.numpy().sum() for batch in [*batches, *stream]))
    """
    stopped, running = spawn(reader), spawn(reader)
    assert stopped.stdout.readline() == running.stdout.readline() == "reading\n"
    stopped.send_signal(signal.SIGSTOP)
    assert running.communicate("\n", HANG)[0] == f"{total}\n"
    stopped.send_signal(signal.SIGCONT)
    assert stopped.communicate("\n", HANG)[0] == f"{total}\n"
