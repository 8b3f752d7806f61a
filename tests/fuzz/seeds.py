"""Writes the inputs that the fuzzer starts from: seeds.py FOLDER"""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse

SOURCE = Path(__file__).resolve().parents[2]
OUT = Path(sys.argv[1])
EDGES = np.array([[0, 1, 2], [1, 2, 0]])


def saved(save, *values, **named):
    file = io.BytesIO()
    save(file, *values, **named)
    return file.getvalue()


def npy(values):
    return saved(np.save, values)


def write(target, inputs):
    (OUT / target).mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (OUT / target / f"seed-{number}").write_bytes(content)


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def files():
    table = 'Title\r\nsrc;b;weight\r\n"a";é;1,5\r\nb;c;2\r\n'
    contents = [
        "# Nodes: 3\n0\t1\t5\n1\t2\t6.5\n2\t0\t1e3\n",
        "from,to,t\na,b,2020-01-31T23:59:59.5+01:00\nb,c,2020-02-01\nc,a,2020-02-02 10:00\n",
        table,
        table.encode("utf-16"),
        "0\n1\n1\n",
        'sep=,\nNodes,,\n,id,v,label\n0,2,"[1,\n2]",True\n1,0,,NA\n2,1,3 4,false\n',
        "% bip unweighted\n% 2 2 2\n1 1\n2 2\n",
        "%%MatrixMarket matrix coordinate real symmetric\n% c\n3 3 2\n2 1 0.5\n3 3 1\n",
        "%%MatrixMarket matrix array integer general\n2 2\n1\n0\n3\n4\n",
        "% c\n3 2 011 1\n5 2 7\n6 1 7 3 8\n4 2 8\n",
        "a,b,t\n0,1,03/04/2021 1:05 PM\n1,2,31/01/2021\n2,0,4 Mar 2021\n",
        "0: [1, 2]\n1 2\n3\n",
        "# Undirected graph\na knows b\nb knows a\n#c likes a\n",
        "id,label\nd,red\na,red\n7,\n",
        npy(np.arange(3).astype("datetime64[M]")),
        npy(EDGES),
        npy(np.ones((3, 2), ">f4", order="F")),
        saved(scipy.sparse.save_npz, scipy.sparse.eye(3, format="csr")),
        *(packer.compress(b"0 1\n1 2\n") for packer in (gzip, bz2, lzma)),
    ]
    return [bytes([choice]) + as_bytes(each) for each in contents for choice in range(22)]


GRAPHBOLT = """dataset_name: g
graph:
  nodes: [{type: a, num: 3}]
  edges: [{type: "a:to:a", format: csv, path: e.csv}, {type: "a:by:a", format: numpy, path: e.npy}]
feature_data:
- {domain: node, type: a, name: x, format: numpy, path: x.npy}
- {domain: edge, type: "a:to:a", name: w, format: numpy, path: x.npy}
tasks:
- train_set:
  - type: a
    data: [{name: seeds, format: numpy, path: i.npy}, {name: labels, format: numpy, path: i.npy}]
"""


def datasets():
    pairs, three = "0,1\n1,2\n2,0\n", npy(np.arange(3))
    parts = {"data": np.ones(3), "indices": EDGES[1], "indptr": np.arange(4), "shape": [3, 3]}
    coordinates = {"data": np.ones(3), "row": EDGES[0], "col": EDGES[1], "shape": [3, 4]}
    counts = {"num_nodes_list": [3], "num_edges_list": [3]}
    bundles = [
        {
            "metadata.yaml": GRAPHBOLT,
            "e.csv": pairs,
            "e.npy": npy(EDGES),
            "x.npy": three,
            "i.npy": three,
        },
        {
            "raw/edge.csv.gz": pairs,
            "raw/num-node-list.csv.gz": "3\n",
            "raw/num-edge-list.csv.gz": "3\n",
            "raw/node-feat.csv.gz": pairs,
            "raw/edge-feat.csv.gz": pairs,
            "raw/node-label.csv.gz": "0\n1\nnan\n",
            "split/time/train.csv.gz": "0\n2\n",
        },
        {
            "raw/num-node-dict.csv.gz": "a,b\n3,3\n",
            "raw/triplet-type-list.csv.gz": "a,to,b\n",
            "raw/relations/a___to___b/edge.csv.gz": pairs,
            "raw/relations/a___to___b/num-edge-list.csv.gz": "3\n",
            "raw/node-feat/a/node-feat.csv.gz": pairs,
            "raw/node-label/a/node-label.csv.gz": "0\n1\n0\n",
            "split/time/a/train.csv.gz": "1\n",
        },
        {"raw/data.npz": saved(np.savez, edge_index=EDGES, node_feat=np.ones((3, 2)), **counts)},
        {"edges.npy": npy(EDGES), "num_nodes.npy": npy(4), "a_mask.npy": npy(np.eye(4, 2) > 0)},
        {f"{name}.npy": npy(values) for name, values in (parts | {"format": b"csr"}).items()},
        {f"{name}.npy": npy(values) for name, values in (coordinates | {"format": b"coo"}).items()},
        {
            f"{key}_{name}.npy": npy(values)
            for name, values in parts.items()
            for key in ("adj", "attr")
        },
    ]
    return [
        b"".join(f"\n--- {name}\n".encode() + as_bytes(content) for name, content in each.items())
        for each in bundles
    ]


def stored_graphs():
    """As the target takes them. The lone daemon's graphs are also what requests are made of."""
    with tarfile.open(SOURCE / "tests" / "stored" / "format-1.tar.gz") as stored:
        found = {
            each.name: stored.extractfile(each).read()
            for each in stored
            if each.name.endswith(".hopd")
        }
    (OUT / "state" / "graphs").mkdir(parents=True, exist_ok=True)
    for name in "people.hopd", "shop.hopd":
        (OUT / "state" / "graphs" / name).write_bytes(found[f"alone/graphs/{name}"])
    return [without_padding(each) for each in found.values()]


def without_padding(file):
    """From format 1, whose manifest gives each array's place in the file."""
    manifest = file[32 : 32 + int.from_bytes(file[12:16], "little")]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "manifest.bin").write_bytes(manifest)
        schema = SOURCE / "daemon" / "graph" / "graph_manifest.fbs"
        flags = ["--json", "--strict-json", "--raw-binary", "--defaults-json"]
        subprocess.run(["flatc", *flags, schema, "--", "manifest.bin"], cwd=folder, check=True)
        arrays = json.loads((Path(folder) / "manifest.json").read_text())["arrays"]
    return file[12:16] + manifest + b"".join(file[a["offset"] :][: a["bytes"]] for a in arrays)


def packed(table, root, schema):
    (OUT / "message.json").write_text(json.dumps(table))
    flags = ["--binary", "--force-defaults", "--root-type", root, "-o", OUT]
    schema = SOURCE / "libclient" / "protocol" / schema
    subprocess.run(["flatc", *flags, schema, OUT / "message.json"], check=True, timeout=60)
    return (OUT / "message.bin").read_bytes()


def message(*requests):
    numbered = [
        {"id": i + 1, "body_type": kind, "body": body} for i, (kind, body) in enumerate(requests)
    ]
    return packed({"requests": numbered}, "hopd.wire.Requests", "wire.fbs")


def messages():
    def numbers(*lists):
        return [{"owner": owner, "values": values} for owner, values in enumerate(lists)]

    sample = {"graph": {"handle": 1}, "seeds": numbers([0, 1]), "fanouts": numbers([1, 2])}
    sample |= dict.fromkeys(["edge_ids", "subgraph", "ahead"], False) | {"options": [0] * 6}
    ways = [
        {
            "options": [7, 3, 0, 1],
            "gather": [{"name": "x", "domain": "node", "owner": 0}],
        },
        {"options": [7, 4], "seed_times": numbers([20, 40])},
        {"options": [7, 5], "excluded": numbers([1, 2 << 32])},
        {"fanouts": numbers([-1, 1], [2, 2]), "seeds": numbers([0], [1])},
        {"excluded": numbers([0, 2]), "excluded_by_id": True},
        {"blocks": {"transposed": True, "least": [-1, 9, 9, 4, 4]}, "edge_ids": True},
        {"blocks": {"transposed": True, "features": "x", "dtype": "float16", "aggregate": "mean"}},
        {"subgraph": True},
        {"subgraph": True, "allow_repeats": True, "seeds": numbers([0, 1, 0])},
        {
            "fanouts": [],
            "walk": {"relation": 0, "length": 5, "p": 2, "q": 0.5},
        },
    ]
    for name in "people", "shop":
        opening = ("OpenGraph", {"handle": 1, "name": name})
        yield from (
            message(opening, ("Sample", sample | way), ("Release", {"slots": [1]})) for way in ways
        )
    yield message(
        ("GetStatus", {}),
        ("ListGraphs", {}),
        ("DropGraph", {"name": "shop"}),
        ("Ping", {}),
        ("Cancel", {"requests": [1]}),
    )
    relation = {"name": "", "source_type": 0, "target_type": 0, "num_edges": 3, "max_in_degree": 0}
    array = {"name": "w", "domain": "edge", "owner": 0, "dtype": "uint8", "shape": [3]}
    edges = {"handle": 2, "relation": 0, "sources": [0, 1, 2], "targets": [1, 2, 0]}
    for roles, values in (
        ({}, {}),
        ({"weight_attr": "w", "time_attr": "w"}, {"weights": [1, 2, 3], "times": [3, 2, 1]}),
    ):
        load = {
            "handle": 2,
            "name": "new",
            "content": [1] * 16,
            "undirected": False,
            "temporary": True,
        }
        load |= {
            "node_types": [{"name": "", "num_nodes": 3, "mapped_ids": False}],
            "arrays": [array],
        }
        yield message(
            ("BeginLoad", load | {"relations": [relation | roles]}),
            ("LoadEdges", edges),
            ("LoadEdges", edges | values),
            ("LoadArray", {"handle": 2, "array": 0, "bytes": [1, 2, 3]}),
            ("CommitLoad", {"handle": 2}),
            ("LoadBook", {"handle": 2, "owners": [0, 0, 0], "copied": [1]}),
            ("CloseGraph", {"handle": 2}),
        )


def updates():
    def rows(name, values, **ids):
        return {"name": name, "has_ids": bool(ids), "bytes": list(values.tobytes()), **ids}

    pairs = {"removed_sources": [0, 2], "removed_targets": [1, 1]}
    edges = {"relation": 0, "sources": [0, 1], "targets": [1, 0], "adds_nodes": True}
    roles = [rows("w", np.ones(2)), rows("t", np.array([15, 99]))]
    ids = {"type": 0, "id_offsets": [0, 3, 6], "id_text": list(b"annnew")}
    table = {"name": "z", "dtype": "float32", "shape": [4, 1]}
    changes = [
        {"edges": [edges | pairs, edges | pairs | {"relation": 1}]},
        {"edges": [edges | pairs | {"attributes": {"rows": roles}}]},
        {"edges": [{"attributes": {"rows": [rows("t", np.array([5]), ids=[2])]}}]},
        {"nodes": [{"type": 0, "erased": [1], "added": [7], "added_count": 2}]},
        {"nodes": [ids | {"erased": [0], "splits": [{"name": "s", "nodes": [0]}]}]},
        {"nodes": [ids | {"added": [1], "attributes": {"rows": [rows("x", np.ones(2, "f"))]}}]},
        {"nodes": [{"attributes": {"dropped": ["x", "hopd.split.train"]}}]},
    ]
    yield from (b"\0" + packed(each, "hopd.update.Update", "update.fbs") for each in changes)
    whole = {"nodes": [{"attributes": {"tables": [table]}}]}
    yield b"\1" + packed(whole, "hopd.update.Update", "update.fbs") + bytes(16)


write("file", files())
write("dataset", datasets())
write("stored", stored_graphs())
write("requests", messages())
write("update", updates())
