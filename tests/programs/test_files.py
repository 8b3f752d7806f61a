"""What `hopctl load` makes of a file."""

import gzip
import io
import itertools
import pickle
import random

import numpy as np
import pytest

EDGES = [(1, 0), (2, 0), (3, 1)]
PLAIN = b"1 0\n2 0\n3 1\n"


def npy(array, **options):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, **options)
    return out.getvalue()


def refusal(daemon, content, *flags):
    message = daemon.refusal("load", "refused", daemon.file(content), *flags)
    assert "refused" not in daemon.names()
    return message


SAME_GRAPH = {
    "no last line end": "1 0\n2 0\n3 1",
    "tabs": "1\t0\n2\t0\n3\t1\n",
    "tabs and spaces": "1\t0\n2 0\n  3   1 \n",
    "commas": "1,0\n2, 0\n 3 ,1\n",
    "semicolons beside decimal commas": "1;0;0,5\n2;0;1,5\n3;1;2\n",
    "CRLF and a BOM": "\ufeff1,0\r\n2,0\r\n3,1\r\n",
    "CR": "1 0\r2 0\r3 1\r",
    "comments and blank lines": "# a, b\n% c\n\n1 0\n#2 3\n \n2 0 # why\n3 1\n\n",
    "a header": "cited,citing\n1,0\n2,0\n3,1\n",
    "named ends, in any place": ",Target,w,Source\n0,0,.5,1\n1,0,.5,2\n2,1,.5,3\n",
    "quotes": '"from","to"\n"1","0"\n"2","0"\n"3","1"\n',
    "more columns": "1 0 0.5 2020\n2 0 1e3 2021\n3 1 -1 2022\n",
    "a spreadsheet's padding": "1,0\n,,\n2,0,\n3,1,,\n",
    "a separator at each line's end": "src\tdst\t\n1\t0\t\n2\t0\t\n3\t1\t\n",
    "R's exponents": "1e+00,0\n2E+00,0\n3,1\n",
    "R's row names": '"from" "to"\n"1" 1 0\n"2" 2 0\n"3" 3 1\n',
    "an end called id": "id,parent_id,weight\n1,0,0.5\n2,0,0.7\n3,1,0.1\n",
    "a data frame's index": ",a,b\n0,1,0\n1,2,0\n2,3,1\n",
    "a data frame without names": ",0,1\n0,1,0\n1,2,0\n2,3,1\n",
    "ends named by a first word": "edge_id,to_user,from_user\n0,0,1\n1,0,2\n2,1,3\n",
    "a span of time": "Source,Target,Start,End\n1,0,7,8\n2,0,7,8\n3,1,7,9\n",
    "start and end as the ends": ":END_ID,role,:START_ID\n0,a,1\n0,b,2\n1,c,3\n",
    "a spreadsheet's margin": ",,1,0\n,,2,0\n,,3,1\n",
    "a header in a margin": ",a,b\n,1,0\n,2,0\n,3,1\n",
    "a column named 0": "source,target,0\n1,0,0\n2,0,1\n3,1,1\n",
    "NumPy's header": "# time dst src\n7 0 1\n7 0 2\n8 1 3\n",
    "floats": "1.0 0\n2.000000e+00 0.0\n3 1.\n",
    "NetworkX": "1 0 {}\n2 0 {'weight': 3, 'c': 1}\n3 1 {}\n",
    "a BOM in the middle": "1,0\n\ufeff2,0\n3,1\n",
    "a title": "My graph\nsrc dst\n1 0\n2 0\n3 1\n",
    "a spreadsheet's title": "Citations, 2020,\n,,\nfrom,to,w\n1,0,1\n2,0,1\n3,1,1\n",
    "a second header": "a,b\n1,0\na,b\n2,0\n3,1\n",
    "Excel's separator line": "sep=|\n1|0\n2|0\n3|1\n",
    "whole numbers with decimal commas": "1,0;0,0\n2,0;0,0\n3,0;1,0\n",
    "UTF-16": PLAIN.decode().encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + PLAIN.decode()).encode("utf-16-be"),
    "ends in camel case": "dstUser,srcUser\n0,1\n0,2\n1,3\n",
    "ends named by a last word": "account_to,account_from\n0,1\n0,2\n1,3\n",
    "a date first": "date,sender,receiver\n2020-01-01,1,0\n2020-01-01,2,0\n2020-01-02,3,1\n",
    "unknown names before a fraction": "a,b,w\n1,0,0.5\n2,0,1\n3,1,1\n",
    "line breaks in quotes": 'src,note,dst\n1,"a\n\n# b, ""c""\n",0\n2,5" disk,0\n3,"",1\n',
    "gzip": gzip.compress(PLAIN),
    "gzip in members, padded": gzip.compress(PLAIN[:5]) + gzip.compress(PLAIN[5:]) + bytes(9),
    "npy [2, E]": npy(np.array(EDGES).T.copy()),
    "npy [2, E], Fortran order": npy(np.array(EDGES, dtype="<i4").T),
    "npy [E, 2], big-endian": npy(np.array(EDGES, dtype=">u2"), version=(2, 0)),
    "npy [E, 2], Fortran order": npy(np.asfortranarray(np.array(EDGES, dtype="i1"))),
    "npy, gzipped": gzip.compress(npy(np.array(EDGES))),
}


@pytest.mark.parametrize("content", SAME_GRAPH.values(), ids=SAME_GRAPH)
def test_ways_to_write_one_graph(daemon, content):
    assert daemon.load(content)["num_nodes"] == 4
    assert daemon.edges(range(4)) == EDGES


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("x,a,b\n9,0,1\n9,0,2\n9,1,3\n", "--src b --dst a"),
        ("9 0 1\n9 0 2 extra\n9 1 3\n", "--src 3 --dst 2"),
        ("0 1\n0 2\n1 3\n", "--reverse"),
        ("stars,a,b\n5,1,0\n5,2,0\n4,3,1\n", "--weight stars"),
        ("0,1\n1,0\n2,0\n3,1\n", "--header"),
        ("01 00\n02 00\n03 01\n", "--ids keep"),
        (npy(np.array([[7, 0, 1], [7, 0, 2], [7, 1, 3]])), "--src 3 --dst 2"),
        (npy(np.array([[0, 0, 1], [1, 2, 3]])), "--src 2 --dst 1"),
        (npy(np.array([[7, 7, 7], [0, 0, 1], [1, 2, 3]]).T), "--src 3 --dst 2"),
    ],
)
def test_flags_that_choose_the_columns(daemon, content, flags):
    daemon.load(content, *flags.split())
    assert daemon.edges(range(4)) == EDGES


def test_a_pipe_is_read_like_a_file(daemon):
    daemon.json("load", "g", "-", "--overwrite", input=PLAIN.decode())
    assert daemon.edges(range(4)) == EDGES


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_lines_that_straddle_the_buffer_are_whole(daemon, end):
    draw = random.Random(1)
    edges = [(draw.randrange(300), draw.randrange(300)) for _ in range(300_000)]
    text = "".join(f"{source}\t{target}{end}" for source, target in edges)
    for content in [text, gzip.compress(text.encode(), 1)]:
        daemon.load(content)
        assert daemon.edges(range(300)) == edges
    assert "line 300001" in refusal(daemon, text + "7\r\n")


@pytest.mark.parametrize("tail", ["", "/", ":", "°", "é"])
def test_an_id_of_any_length_is_read_to_its_end(daemon, tail):
    draw = random.Random(1)
    ids = [str(draw.randrange(10**digits, 10 ** (digits + 1))) for digits in range(12)]
    edges = [(source, target) for source in ids for target in ids]
    edges += [(each + tail, "0" + each) for each in ids] + edges
    text = "src,dst\n" + "".join(f"{source},{target}\n" for source, target in edges)
    daemon.load(text, *["--ids", "map"] * (tail == ":"))
    assert daemon.edges({node for edge in edges for node in edge}) == edges


@pytest.mark.parametrize(
    ("content", "flags", "ids", "num_nodes"),
    [
        ("0 31\n", "", "kept", 32),
        ("0 32\n", "", "mapped", 2),
        ("0 32\n0 32\n0 32\n", "", "mapped", 2),
        ("0 32\n", "--num-nodes 33", "kept", 33),
        ("0 32\n", "--ids keep", "kept", 33),
        ("0 1\n", "--ids map", "mapped", 2),
        ("0 1\n1 -1\n", "", "mapped", 3),
        ("0 1\n1 4294967296\n", "", "mapped", 3),
        ("7 1\n007 1\n", "", "mapped", 3),
        ("# nothing\n", "--num-nodes 3", "kept", 3),
        (npy(np.array([[0, 900, 1]] * 2)), "", "kept", 901),
        (npy(np.array([[-5, 2**40, 1]] * 2)), "--ids map", "mapped", 3),
    ],
)
def test_ids_are_kept_or_mapped_and_load_says_which(daemon, content, flags, ids, num_nodes):
    result = daemon.run("load", "g", daemon.file(content), "--overwrite", *flags.split())
    assert f"ids {ids}" in result.stderr
    assert daemon.json("info", "g").items() >= {"ids": ids, "num_nodes": num_nodes}.items()


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("ann bob\nbob zoë\n", [("ann", "bob"), ("bob", "zoë")]),
        ("sender,receiver\nann,bob\nbob,cy\n", [("ann", "bob"), ("bob", "cy")]),
        ("source\ttarget\nNew York\tSão Paulo\n", [("New York", "São Paulo")]),
        ('a,b,w\n"Doe, J.",x,0.5\n', [("Doe, J.", "x")]),
        ("a;b,c\nc,d\n", [("a;b", "c"), ("c", "d")]),
        ("u v\nv w\n", [("u", "v"), ("v", "w")]),
        ("ann,bob\n1984,bob\n", [("ann", "bob"), ("1984", "bob")]),
        ("#source,target\nZA,NA\n", [("ZA", "NA")]),
        ("a b {'w': 3, 'c': 1}\nb c {'w': 3, 'c': 2}\n", [("a", "b"), ("b", "c")]),
        ("from,to,\nann,bob,\ncy,ann,\n", [("ann", "bob"), ("cy", "ann")]),
        ("source,target\na,b\nu,v\nx,y\n", [("a", "b"), ("u", "v"), ("x", "y")]),
        ("from,to\na,b\nhead,tail\nx,y\n", [("a", "b"), ("head", "tail"), ("x", "y")]),
        ("a b\nu v\nx y\nz a\n", [("a", "b"), ("u", "v"), ("x", "y"), ("z", "a")]),
        ("src,dst\nu,v\nx,y\nz,w\n", [("u", "v"), ("x", "y"), ("z", "w")]),
        ("u v 3\nx y 4\n", [("u", "v"), ("x", "y")]),
        ("My graph\nsource target\nann bob\n", [("ann", "bob")]),
        ("ann bob 0,5\ncy dee 1,5\n", [("ann", "bob"), ("cy", "dee")]),
        ("ann|bob|0,5\ncy|dee|1,5\n", [("ann", "bob"), ("cy", "dee")]),
        ("5000000001,2.0\n2,5000000001.0\n", [("5000000001", "2"), ("2", "5000000001")]),
        ("ann,bob,\ncy,ann2,0.5\nbob,cy,1.5\n", [("ann", "bob"), ("cy", "ann2"), ("bob", "cy")]),
        ("1e1 10\n", [("1e1", "10")]),
        ("5 6\n6 x\n", [("5", "6"), ("6", "x")]),
        ("900 5000\n", [("900", "5000")]),
        (
            "source,target\nann,#ml\n#ml,bob\n#ai,#ml\n",
            [("ann", "#ml"), ("#ml", "bob"), ("#ai", "#ml")],
        ),
        ('"from","to"\n"ann","NA"\n', [("ann", "NA")]),
    ],
)
def test_mapped_ids_come_back_as_strings(daemon, content, edges):
    daemon.load(content)
    assert daemon.edges({node for edge in edges for node in edge}) == edges


@pytest.mark.parametrize("first", ["", "#DIV/0!", "NaN", "n/a", "inf", "-", "1.234", "1\xa0234"])
@pytest.mark.parametrize("header", ["", "src;dst\n"])
def test_a_spoiled_first_id_is_no_title_comment_or_name(daemon, header, first):
    message = refusal(daemon, f"{header}{first};0\n2;0\n3;1\n")
    assert repr(first or ";0") in message.replace("\xa0", "\\xa0") or "missing" in message


@pytest.mark.parametrize(
    ("content", "remedy", "edges"),
    [
        ("fan,idol\nann,bob\nbob,cy\n", "--header", [("ann", "bob"), ("bob", "cy")]),
        ("ann,bob\ncy,dee\n", "--no-header", [("ann", "bob"), ("cy", "dee")]),
        ("day,a,b\n2020-01-01,1,2\n", "--src a --dst b", [(1, 2)]),
        ("2020-01-01,1,2\n", "--src 2 --dst 3", [(1, 2)]),
        ("0.5 1 2\n", "--src 2 --dst 3", [(1, 2)]),
        ("stars,user,item\n5,1,2\n", "--src user --dst item", [(1, 2)]),
        ("a,b,from_date,to_date\n1,2,7,8\n", "--src a --dst b", [(1, 2)]),
        ("00120 _part_of 00345\n", "--src 1 --dst 3", [("00120", "00345")]),
        ("0 1 2 3\n1 2 3\n2 3\n", "--format adjacency", [*itertools.combinations(range(4), 2)]),
        ("0: 1 2\n1: 2 0\n", "--format adjacency", [(0, 1), (0, 2), (1, 2), (1, 0)]),
        ("0\t1,2\n1\t2\n", "--format adjacency", [(0, 1), (0, 2), (1, 2)]),
        ("id,friend_id,years\n0,1,5\n", "--src id --dst friend_id", [(0, 1)]),
        ("0,1\nann,bob\n", "--header", [("ann", "bob")]),
        ("0,ann,bob\n1,bob,cy\n", "--src 2 --dst 3", [("ann", "bob"), ("bob", "cy")]),
        ("a,b\nc,42\nb,a\n", "--no-header", [("a", "b"), ("c", "42"), ("b", "a")]),
        ("0\n1 0\n", "--format adjacency", [(1, 0)]),
        ("0 1\n1 2 9\n", "--src 1 --dst 2", [(0, 1), (1, 2)]),
        ("0 1 2 3 4\n1 2 3 4 0\n", "--src 1 --dst 2", [(0, 1), (1, 2)]),
        ("src,dst,from,to\n0,1,2,3\n", "--src from --dst to", [(2, 3)]),
        ("a,b\nhead,tail\nx,a\n", "--no-header", [("a", "b"), ("head", "tail"), ("x", "a")]),
        ("0,1\n1,NA\n", "--ids map", [("0", "1"), ("1", "NA")]),
        ("ann,bob\nbob,None\n", "--ids map", [("ann", "bob"), ("bob", "None")]),
        ("# nothing\n", "--num-nodes 1", []),
        (
            "ann bob\nbob zoë\n".encode("cp1252"),
            "--encoding cp1252",
            [("ann", "bob"), ("bob", "zoë")],
        ),
        (PLAIN.decode().encode("utf-16-be"), "--encoding utf-16be", EDGES),
    ],
)
def test_what_could_be_misread_is_refused_with_a_remedy_that_works(daemon, content, remedy, edges):
    message = refusal(daemon, content)
    assert all(word in message for word in remedy.split() if word.startswith("--")), message
    assert daemon.load(content, *remedy.split())["num_edges"] == len(edges)
    assert daemon.edges({node for edge in edges for node in edge} or {0}) == edges


def test_a_question_shows_the_first_rows_as_they_were_split(daemon):
    assert "'stars | user | item', '5 | 1 | 2'" in refusal(daemon, "stars,user,item\n5,1,2\n")


def test_a_comment_may_name_the_columns(daemon):
    for flags in [], ["--header"]:
        info = daemon.load("#node1 node2 score\nA B 0.5\n", "--weight", "score", *flags)
        assert (daemon.edges("AB"), info["weight_attr"]) == ([("A", "B")], "weight")


@pytest.mark.parametrize(
    "content",
    ["0 1 2\n1 2\n2\n4\n", "# c\n0: [1, 2]\n1: [2]\n4: []\n", "0,1,2\r\n1,2,\r\n4,,\r\n"],
)
def test_an_adjacency_list_may_have_nodes_without_targets(daemon, content):
    info = daemon.load(content, "--format", "adjacency")
    assert (info["num_nodes"], info["unused_ids"]) == (5, 1)
    assert daemon.edges(range(5)) == [(0, 1), (0, 2), (1, 2)]


@pytest.mark.parametrize("flags", [[], ["--undirected"]])
@pytest.mark.parametrize("lines", ["0\t1\n1\t2\n", "0\t1\n1\t0\n2\t1\n1\t2\n", "0\t1\n2\t1\n"])
def test_snaps_undirected_graphs_have_each_pair_both_ways_once(daemon, lines, flags):
    daemon.load(f"# Undirected graph: ../a.txt\n# FromNodeId\tToNodeId\n{lines}", *flags)
    assert sorted(daemon.edges(range(3))) == [(0, 1), (1, 0), (1, 2), (2, 1)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("userId,itemId\n1,1\n1,2\n", "two kinds of node, load them with --relation"),
        ("src,dst,paid\n0,1,5\n", "left out: column 'paid'"),
        ("0 1 {'weight': 2.5}\n", "left out: the attributes in braces"),
        ("50 53\n53 57\n57 60\n60 50\n", "57 unused id(s)"),
    ],
)
def test_load_says_what_may_not_be_as_it_was_meant(daemon, content, words):
    assert words in daemon.run("load", "g", daemon.file(content), "--overwrite").stderr


@pytest.mark.parametrize("header", ["", "src,dst\n"])
def test_part_files_are_one_table_in_the_order_of_their_numbers(daemon, tmp_path, header):
    parts = [tmp_path / f"part-{number}.csv.gz" for number in (1, 2, 3, 10)]
    for part, line in zip(parts, ["1,0", "", "2,0\n", "3,1\n"], strict=True):
        part.write_bytes(gzip.compress((header + line).encode()))
    (tmp_path / "_SUCCESS").touch()
    for paths in [tmp_path], [tmp_path / "*"], parts:
        daemon.json("load", "g", *paths, "--overwrite")
        assert daemon.edges(range(4)) == EDGES
    parts[2].write_text(f"{header}2,0\n7\n")
    line = 3 if header else 2
    assert f"part-3.csv.gz, line {line}" in daemon.refusal("load", "refused", tmp_path)


def test_a_part_with_other_columns_is_refused(daemon, tmp_path):
    (tmp_path / "e1").write_text("src,dst\nann,bob\n")
    (tmp_path / "e2").write_text("dst,src\nann,cy\n")
    assert "same columns" in daemon.refusal("load", "refused", tmp_path)


@pytest.mark.parametrize("columns", [200_000, 5_000_000])
def test_an_edge_index_saved_as_text_is_refused_however_wide(daemon, columns):
    message = refusal(daemon, ("1.0e+00 " * columns + "\n") * 2)
    assert "columns" in message
    assert len(message) < 1000


def test_undirected_and_coalesce(daemon):
    content = "0 1\n1 1\n1 0\n"
    assert daemon.load(content, "--undirected")["num_edges"] == 5
    assert daemon.json("sample", "g", "--seeds", 1, "--fanouts", -1)["edge"] == [0, 1, 2]
    assert daemon.load(content, "--undirected", "--coalesce")["num_edges"] == 3
    assert daemon.json("subgraph", "g", "--nodes", "0,1")["edge"] == [0, 0, 1]


BAD_FILES = {
    "one column": ("# c\n0 1\n2\n", "", ["line 3", "'2'"]),
    "one column first": ("\nhello\n0 1\n", "", ["line 2", "'hello'"]),
    "an empty field": ("0,1\n2,\n", "", ["line 2", "no target"]),
    "an adjacency list": ("0 1\n1 2 3\n", "", ["line 2", "--src"]),
    "another separator": ("0,1\n2 3\n", "", ["line 2"]),
    "an open quote": ('a,b\n"c,d\n', "", ["line 2", "quote"]),
    "a hashtag": ("a,b\nb,c\n#tag,a\n", "", ["line 3", "comment or an edge"]),
    "a hashtag first": ("#tag,a\na,b\n", "", ["line 1", "comment or an edge"]),
    "a missing value": ("0,1\n1,NA\n", "", ["line 2", "missing"]),
    "R's missing value": ('"from","to"\n"ann","bob"\n"bob",NA\n', "", ["line 3", "missing"]),
    "GraphML": ('<?xml version="1.0"?>\n<graphml/>', "", ["GraphML", "pip install networkx"]),
    "GML": ("graph [\n]\n", "", ["GML", "pip install networkx"]),
    "Pajek": ("*Vertices 2\n*Arcs\n1 2\n", "", ["Pajek", "pip install networkx"]),
    "a weight in a dict": ("0 1 {'weight': 2}\n", "--weight weight", ["pip install networkx"]),
    "a spreadsheet's missing value": ("0,1\n#N/A,2\n", "", ["line 2", "missing"]),
    "a remark after a comma": ("0,1 # first\n", "", ["line 1", "remark"]),
    "a word among floats": ("0.0 1.0\n1.0 x\n", "", ["line 2", "--ids map"]),
    "a word among long floats": ("1.0 5000000001\n1.0 x\n", "", ["'x'", "--ids map"]),
    "a name too few": ("from,to\n1,5,6\n", "--src from --dst to", ["line 2", "header"]),
    "a rule under the header": ("src,dst\n---,---\n0,1\n", "", ["'---'"]),
    "a hard space": ("src,dst\n0,1\xa0\n1,2\n", "", ["--ids map"]),
    "a rounded id": ("5000000001,1.23457E+11\n", "", ["rounded"]),
    "two pairs of ends": ("src,dst,from,to\n0,1,2,3\n", "", ["line 1", "--src"]),
    "two sources": ("src_ip,src_port,dst_ip,dst_port\n0,1,2,3\n", "", ["--src"]),
    "a span, or the ends": ("a,b,start,end\n0,1,2,3\n", "", ["columns 3 and 4", "--src"]),
    "a header, or an edge": ("a,b\nc,d\nhead,tail\nx,y\n", "", ["'head tail'", "--no-header"]),
    "a header, or prose": ("# from A to B\n0 1 2 3\n", "", ["--src"]),
    "triples": ("ann\tknows\tbob\nbob\tknows\tcy\n", "", ["--src"]),
    "arrows": ("a -> b\nb -> c\n", "", ["--src"]),
    "arrows between numbers": ("0 -> 1\n1 -> 2\n", "", ["--src"]),
    "an edge index as text": (("1 " * 50 + "\n") * 2, "", ["50 columns"]),
    "tuples": ("(0, 1)\n(1, 2)\n", "", ["brackets"]),
    "JSON": ("[[0, 1], [1, 2]]", "", ["not a plain edge list"]),
    "MatrixMarket, loosely": (
        "\n%matrixmarket matrix\n2 2 1\n1 2 1\n",
        "",
        ["line 2", "coordinate"],
    ),
    "a word to keep": ("0 1\n1 x\n", "--ids keep", ["line 2", "'x'", "--ids map"]),
    "an id past the count": ("0 1\n1 5\n", "--ids keep --num-nodes 5", ["line 2", "5"]),
    "a count for mapped ids": ("a b\n", "--num-nodes 5", ["--num-nodes"]),
    "an unknown column": ("a,b\n0,1\n", "--src a --dst c", ["'c'", "a, b"]),
    "a column too far": ("0,1\n", "--src 1 --dst 3", ["'3'", "1 to 2"]),
    "two encodings": (b"\xc3\xab b\nzo\xeb b\n", "", ["line 2", "UTF-8"]),
    "binary": (b"0 1\n\0\1\2", "", ["line 2", "not text"]),
    "nothing": ("", "", ["no edges"]),
    "only a header": ("src,dst\n", "", ["no edges"]),
    "a pickle": (pickle.dumps(EDGES), "", ["pickle"]),
    "junk between gzip members": (
        gzip.compress(PLAIN) + b"junk" + gzip.compress(PLAIN),
        "",
        ["corrupt"],
    ),
    "floats": (npy(np.zeros((2, 3))), "", ["<f8", "astype"]),
    "objects": (npy(np.zeros((2, 3), dtype=object)), "", ["integers"]),
    "a matrix": (npy(np.zeros((3, 3), dtype=int)), "", ["[3, 3]"]),
    "a negative index": (npy(np.array([[0, 1, 2], [1, -1, 0]])), "", ["edge 1", "'-1'"]),
    "a short array": (npy(np.array(EDGES))[:-1], "", ["truncated"]),
    "a shape that lies": (
        npy(np.array(EDGES)).replace(b"(3, 2), }" + b" " * 15, b"(2, 9" + b"9" * 15 + b"), }"),
        "",
        ["limits.graph_edges"],
    ),
}


@pytest.mark.parametrize(("content", "flags", "words"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_with_its_place(daemon, content, flags, words):
    message = refusal(daemon, content, *flags.split())
    assert all(word in message for word in [str(daemon.folder / "edges"), *words]), message


def test_gzip_cut_anywhere_is_refused(daemon):
    packed = gzip.compress(PLAIN)
    for size in range(2, len(packed)):
        assert "truncated" in refusal(daemon, packed[:size]), size


def test_a_changed_digit_in_gzip_is_refused(daemon):
    stored = gzip.compress(PLAIN, compresslevel=0)
    for damaged in [stored.replace(b"2 0", b"3 0"), stored.replace(b"2 0", b"2_0")]:
        assert "corrupt" in refusal(daemon, damaged)


def test_a_missing_file_or_a_folder_is_named(daemon):
    assert "No such file" in daemon.refusal("load", "refused", daemon.folder / "absent")
    assert "Name the one file" in daemon.refusal("load", "refused", daemon.folder)
