"""Client.load_together, from real trainers, against one load of the joined shares."""

import textwrap

import pytest

SHARES = """
import numpy as np

client = hopd.start_cluster(host="aab"[rank] if os.environ.get("HOSTS") else "a")
random = np.random.default_rng(0)
NODES, EDGES = 500, 6000
edges = random.integers(0, NODES, (2, EDGES))
x, y = random.random((NODES, 7), np.float32), random.integers(0, 9, NODES)
weight, when = random.random(EDGES), random.integers(0, 50, EDGES)
# The shares are unequal, and one has no edges.
own_edges = slice(*[0, 4000, 4000, EDGES][rank : rank + 2])
own_run = slice(*[0, 10, 400, NODES][rank : rank + 2])
own_nodes = random.permutation(NODES)[rank::3]

def reading(graph, seeds=None, **options):
    batch = graph.sample(seeds or range(40), [5, 5], seed=1, edge_ids=True, **options)
    parts = [batch.node, batch.row, batch.col, batch.edge]
    if isinstance(batch.node, dict):
        parts = [each[key] for each in parts for key in sorted(each)]
        parts.append(batch.node_attrs["item"]["x"])
    else:
        parts += [*batch.node_attrs.values(), *batch.edge_attrs.values()]
    return [np.asarray(each).tolist() for each in parts]

def refusal(data, name="bad", **options):
    try:
        client.load_together(name, data, **options)
    except hopd.Error as error:
        return str(error)
"""


def said_by_three(job, text, hosts=True):
    job.environment["HOSTS"] = "2" if hosts else ""
    job.start_trainers(3, SHARES + textwrap.dedent(text))
    return job.said()


@pytest.mark.parametrize("hosts", [True, False], ids=["two daemons", "one daemon"])
def test_the_result_is_that_of_one_load_of_the_shares_in_order(job, hosts):
    said = said_by_three(
        job,
        """
        verdicts = []
        for options in [
            {},
            {"undirected": True, "weight": "w", "partition": "range"},
            {"time": "t", "replicas": 2, "store": {"x": "int8"}, "reverse": True},
            {"partition": np.arange(NODES) % client.num_ranks},
        ]:
            graph = client.load_together(
                "g", edges[:, own_edges], features=(own_nodes, x[own_nodes]), labels=y[own_run],
                edge_attrs={"w": weight[own_edges], "t": when[own_edges]},
                splits={"train": [rank, 100 - rank]}, overwrite=True, **options
            )
            plain = {key: options[key] for key in options.keys() - {"partition", "replicas"}}
            whole = client.load(
                "whole", edges, features=x, labels=y, edge_attrs={"w": weight, "t": when},
                splits={"train": [0, 100, 1, 99, 2, 98]}, temporary=True, **plain
            )
            ways = {"attrs": ["x", "y", "w", "t"]}
            ways["strategy"] = "weighted" if "weight" in options else "first"
            verdicts += [
                reading(graph, **ways) == reading(whole, **ways),
                (graph.num_nodes, graph.num_edges) == (whole.num_nodes, whole.num_edges),
                np.array_equal(graph.split("train"), whole.split("train")),
            ]

        relations = {"user:buys:item": edges, "user:knows:user": edges[::-1]}
        shares = {name: each[:, own_edges] for name, each in relations.items()}
        features = {"item": (own_nodes, x[own_nodes])}
        typed = client.load_together("typed", shares, features=features, undirected=True)
        whole = client.load("t", relations, features={"item": x}, undirected=True, temporary=True)
        ways = {"seeds": {"user": range(40)}, "attrs": ["x"]}
        verdicts.append(reading(typed, **ways) == reading(whole, **ways))

        dist.barrier()
        built = client.status()["graphs_built"]
        again = client.load_together("typed", shares, features=features, undirected=True)
        verdicts.append((again.version, client.status()["graphs_built"]) == (typed.version, built))
        say(verdicts, len((typed.info()["partition"] or {"parts": []})["parts"]))
        """,
        hosts,
    )
    assert said == [[[True] * 14, 2 if hosts else 0]] * 3


def test_trainers_that_name_one_folder_divide_its_rows(job):
    pytest.importorskip("pyarrow")
    said = said_by_three(
        job,
        """
        import pyarrow, pyarrow.parquet
        folder = os.environ["TMPDIR"] + "/edges"
        table = pyarrow.table({"w": weight, "src": edges[0], "dst": edges[1]})
        if rank == 0:
            os.mkdir(folder)
            for part in range(12):
                rows = table[500 * part : 500 * part + 500]
                pyarrow.parquet.write_table(rows, f"{folder}/part-{part}.parquet", 300)
            pyarrow.parquet.write_table(table[:2], folder + "-few.parquet")
            np.savetxt(folder + ".txt", edges.T, "%d")
        os.mkdir(f"{folder}-{rank}")
        os.chdir(f"{folder}-{rank}")
        same_size = {"compression": "none", "use_dictionary": False}
        pyarrow.parquet.write_table(table[2000 * rank :][:2000], "own.parquet", **same_size)
        dist.barrier()
        whole = client.load("w", edges, edge_attrs={"w": weight}, weight="w", temporary=True)
        ways = {"attrs": ["w"], "strategy": "weighted"}
        say(
            [
                reading(client.load_together("g", path, weight="w", overwrite=True), **ways)
                == reading(whole, **ways)
                for path in (folder, "own.parquet", "/proc/self/cwd/own.parquet")
            ],
            client.load_together("few", folder + "-few.parquet").num_edges,
            "only Parquet parts" in refusal(folder + ".txt"),
            "trainers 0 and 2 both name" in refusal(f"{folder}-{rank % 2}/own.parquet"),
        )
        """,
    )
    assert said == [[[True] * 3, 2, True, True]] * 3


def test_shares_that_do_not_fit_give_all_one_error_and_change_nothing(job):
    said = said_by_three(
        job,
        """
        own, rows = edges[:, own_edges], x[own_nodes]
        kept = client.load_together("kept", own)
        twice = np.where(own_nodes == 7, 8, own_nodes)
        say(
            refusal(own, features=(own_nodes, rows.astype(np.float64) if rank == 2 else rows)),
            refusal(own, features=(own_nodes, rows) if rank != 1 else None),
            refusal(own, features=(own_nodes[1:], rows[1:])),
            refusal(own, "kept", features=(twice, rows), overwrite=True),
            refusal(own, features=(own_nodes, rows[rank // 2 :])),
            refusal(own, num_nodes=NODES + rank),
            refusal(own, name="ab"[rank // 2]),
            refusal("/no/such/file" if rank == 1 else own),
            refusal(own, partition="metis"),
            refusal(own, replicas=3),
            refusal(own[::-1], "kept"),
            client.list(),
            client.graph("kept").version == kept.version,
        )
        """,
    )
    assert said == [said[0]] * 3
    *errors, names, is_kept = said[0]
    causes = [
        "trainer 2 has node attribute 'x' with rows of float64 [7]",
        "trainer 1 has nothing more, where trainer 0 has node attribute 'x'",
        "but the shares have 497 rows of node attribute 'x'",
        "node 8 gets a second row of attribute 'x'",
        "trainer 2: attribute 'x' has 165 rows for 166 nodes",
        "trainer 0 counts 500 nodes, but trainer 1 counts 501",
        "trainer 2 has the name 'b'",
        "trainer 1: there is no file '/no/such/file'",
        "no trainer has the whole graph",
        "replicas= is 3",
        "overwrite=True",
    ]
    for error, cause in zip(errors, causes, strict=True):
        assert cause in error
    assert (names, is_kept) == (["kept"], True)


def test_a_slow_trainer_is_awaited_and_a_dead_one_is_named(job):
    said = said_by_three(
        job,
        """
        class Late:
            def __init__(self, happens):
                self.happens = happens

            def __array__(self, *_, **__):
                if rank == 2:
                    self.happens()
                return y[own_run]

        own = edges[:, own_edges]
        dist.barrier()
        slow = client.load_together("g", own, labels=Late(lambda: time.sleep(7)), timeout=5)
        error = refusal(own, labels=Late(lambda: os._exit(0)), timeout=5)
        say(slow.num_edges, error, client.list())
        """,
    )
    assert said == [said[0]] * 2
    assert (said[0][0], said[0][2]) == (6000, ["g"])
    assert said[0][1].startswith("trainer 2: it did not take part within 5 s")
