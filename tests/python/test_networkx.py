"""NetworkX's graphs, and the files that it writes."""

import sys

import numpy as np
import pytest
from graphs import edges_of, named_edges
from harness import run

import hopd

nx = pytest.importorskip("networkx")

WRITERS = [nx.write_graphml, nx.write_gexf, nx.write_gml, nx.write_pajek]


def people(kind):
    graph = kind()
    graph.add_node("dee")
    graph.add_weighted_edges_from([("ann", "zoë b", 2.5), ("cy", "ann", 0.5), ("cy", "cy", 1.0)])
    return graph


def weights_of(graph):
    weights = graph.edge_attr("weight")
    batch = graph.sample(graph.nodes(), [-1], edge_ids=True)
    ends = (graph.to_ids(np.asarray(each)) for each in (batch.row, batch.col))
    return sorted(zip(*ends, weights[np.asarray(batch.edge)].tolist(), strict=True))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("write", [None, *WRITERS])
def test_a_graph_and_its_files_load_alike(load, tmp_path, kind, write):
    data = original = people(kind)
    if write:
        write(original, data := tmp_path / "file")
    graph = load(data, weight="weight")
    assert graph.to_ids(graph.nodes()) == list(original)
    assert weights_of(graph) == sorted(original.to_directed().edges(data="weight"))
    assert "x" not in graph.node_attrs


def test_numbers_are_kept_as_attributes_and_the_rest_is_named(load, caplog):
    original = nx.DiGraph([(2, 0), (1, 0)])
    for node, attrs in original.nodes.items():
        attrs.update(x=[node, 0.5], y=node * 2, club="Officer", train_mask=node > 0)
    original.edges[2, 0]["paid"] = 7
    graph = load(original)
    assert (graph.mapped_ids, edges_of(graph)) == (False, [(2, 0), (1, 0)])
    assert graph.node_attr("x").tolist() == [[0, 0.5], [1, 0.5], [2, 0.5]]
    assert (graph.node_attr("y").tolist(), graph.split("train").tolist()) == ([0, 2, 4], [1, 2])
    np.testing.assert_array_equal(graph.edge_attr("paid"), [7, np.nan])
    assert "'club' left out" in caplog.text


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_an_edge_list_keeps_its_order_and_direction(load, delimiter):
    lines = [["3", "1", "{}"], ["1", "2", "{'w': 2.5, 'c': '#f00'}"], ["3", "1", "{'w': 1}"]]
    graph = load("# c\n" + "\n".join(delimiter.join(each) for each in lines))
    assert (edges_of(graph), graph.unused_ids) == ([(3, 1), (1, 2), (3, 1)], 1)
    np.testing.assert_array_equal(graph.edge_attr("w"), [np.nan, 2.5, 1])


@pytest.mark.parametrize(
    "text",
    [
        'Creator "me"\ngraph\n[\n directed 1 node [ id 1 ] node [ id 2 ]'
        " edge [ source 2 target 1 ]\n]",
        "% c\n*Vertices 2\n*Arcs\n2 1\n*Edges\n",
        '*Network n\r\n*Vertices 2\r\n1 "1"\r\n2 "2"\r\n\r\n*Edges\r\n*Arcs\r\n2 1\r\n',
    ],
)
def test_files_of_other_programs(load, text):
    graph = load(text)
    assert (graph.num_nodes, named_edges(graph)) == (2, [("2", "1")])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("*Vertices 2\n*Arcs\n2 1\n*Edges\n1 2\n", "Pajek.*sections"),
        ("*Vertices 2\n*Arcslist\n2 1\n", "Pajek.*sections"),
        ('*Vertices 2\n1 "a"\n2 "a"\n*Arcs\n2 1\n', "Name each once"),
        ("<graphml><graph>", "GraphML"),
        ("graph [ edge [ source 1 target 2 ] ]", "GML"),
        ("0 1 {'w': 1}\n2\n", "line 2"),
        (b'graph [\n node [ id 0 label "\xe9" ] ]', "line 2 is not UTF-8.*encoding="),
    ],
)
def test_what_networkx_would_misread_or_cannot_read_is_refused(load, content, words):
    with pytest.raises(hopd.ArgumentError, match=words):
        load(content)


def test_the_packages_hopctl_reads_them_or_says_what_to_install(client, tmp_path):
    nx.write_graphml(people(nx.DiGraph), path := tmp_path / "g.graphml.gz")
    start = "import sys; from hopd._programs import hopctl; {}; hopctl()"
    loaded = run(sys.executable, "-c", start.format("pass"), "load", "nx", path)
    assert loaded.returncode == 0, loaded.stderr
    assert sorted(named_edges(client.graph("nx"))) == sorted(people(nx.DiGraph).edges)
    hidden = start.format("sys.modules['networkx'] = None")
    message = run(sys.executable, "-c", hidden, "load", "other", path).stderr
    assert all(words in message for words in ("GraphML", "pip install networkx"))
