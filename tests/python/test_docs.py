"""The docs' examples run, and their links and paths lead somewhere.

A page's `python` and `console` blocks run in order as one script, and its `cpp` blocks as one
program. Where a `console` block shows output, it must match, with `...` for any text.
"""

import gzip
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import BIN, BUILD, SOURCE, run

import hopd

PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
NODES = 2000

# What the examples take for the reader's own.
PYTHON_START = """
import doctest, subprocess, torch
from torch_geometric.data import Data

train = torch.arange(1000)
data = Data(x=torch.rand(2000, 100), y=torch.randint(47, (2000,)),
            edge_index=torch.randint(2000, (2, 20_000)), train_mask=torch.arange(2000) < 1000)

def console(command, shown):
    done = subprocess.run(command, shell=True, text=True, timeout=60,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    same = doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS)
    assert same or not shown, done.stdout
"""
CPP_START = """
#include <hopd/client.h>
#include <iostream>

const std::int64_t n = 3;
const std::vector<std::int64_t> sources{1, 2}, targets{0, 1}, train{0}, labels(n);
const std::vector<float> features(n * 128);
const void* const x = features.data();
const void* const y = labels.data();
void train_on(const void*, const void*, const void*, std::size_t edges) { std::cout << edges; }
"""


def blocks_of(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)
    return [(language, text) for language, text in fenced if language in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks_of(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def as_python(language, text):
    if language == "python":
        return text
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M)
    return "".join(f"console({command!r}, {shown!r})\n" for command, shown in steps)


@pytest.fixture
def run_as_reader(new_daemon, tmp_path):
    """Runs a command beside a fresh daemon with the graph "products", in a folder of its files."""
    daemon = new_daemon().start(device="auto")
    random = np.random.default_rng(0)
    edges, x = random.integers(NODES, size=(20_000, 2)), random.random((NODES, 100), np.float32)
    y = random.integers(47, size=NODES)
    with gzip.open(tmp_path / "edges.csv.gz", "wt") as file:
        np.savetxt(file, edges, "%d", ",")
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "y.npy", y)
    client = hopd.connect(daemon.runtime_dir)
    client.load("products", edges, features=x, labels=y, splits={"train": range(1000)})
    path = f"{BIN}:{os.environ['PATH']}"
    environment = os.environ | {"HOPD_RUNTIME_DIR": str(daemon.runtime_dir), "PATH": path}

    def succeed(*command):
        result = run(*command, cwd=tmp_path, env=environment, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return succeed


@pages_with("python", "console")
def test_a_pages_examples_run(page, run_as_reader, tmp_path):
    pytest.importorskip("lightning")
    script = "".join(as_python(*block) for block in blocks_of(page, "python", "console"))
    printed = run_as_reader(sys.executable, "-c", PYTHON_START + script)
    if page.name == "tutorial.md":
        assert float(printed.removeprefix("accuracy ")) > 0.9
        assert (tmp_path / "predicted.csv").read_text().startswith("p0,blue\np1,red\n")


@pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="a bundle has no compiler")
@pages_with("cpp")
def test_a_pages_cpp_compiles_and_runs(page, run_as_reader, tmp_path):
    body = "".join(text for _, text in blocks_of(page, "cpp"))
    (tmp_path / "main.cpp").write_text(f"{CPP_START}int main() {{\n{body}}}\n")
    library = next(BUILD.glob("*/libhopd.so"))
    include, rpath = SOURCE / "libclient" / "include", f"-Wl,-rpath,{library.parent}"
    run_as_reader("c++", "-std=c++20", "-I", include, "main.cpp", library, rpath)
    assert int(run_as_reader("./a.out")) > 1000


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_and_paths_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), f"{target}#{anchor}"
    for path in re.findall(
        r"`((?:cmake|daemon|docs|kernels|libclient|shm|tests|tools)/[^` ]*)", text
    ):
        assert (SOURCE / path).exists(), path


def test_each_function_on_the_architectures_paths_is_in_its_file():
    text = (SOURCE / "docs" / "architecture.md").read_text()
    steps = re.findall(r"^\| `(\S+\.(?:cpp|h))` \| `([\w:]+)` \|", text, re.M)
    assert len(steps) > 25
    for path, function in steps:
        assert f"{function}(" in Path(SOURCE, path).read_text(), (path, function)
