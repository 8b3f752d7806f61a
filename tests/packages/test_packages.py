"""Installs into fresh environments, outside the checkout. `tools/dev packages` runs it."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import SOURCE, run

WHEELS = os.environ.get("HOPD_TEST_PACKAGES")
pytestmark = pytest.mark.skipif(not WHEELS, reason="'tools/dev packages' runs these")

# What any Linux has. The wheel must bring the rest.
SYSTEM_LIBRARIES = r"linux-vdso|/lib64/ld-|lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s|z)\.so"


class Environment:
    def __init__(self, folder, python, *flags):
        self.folder = folder
        self.bin = folder / "venv" / "bin"
        self.variables = os.environ | {"HOPD_RUNTIME_DIR": str(folder / "none")}
        self.output(python, "-m", "venv", *flags, folder / "venv")

    def run(self, *command):
        return run(*command, cwd=self.folder, env=self.variables, timeout=3600)

    def output(self, *command):
        result = self.run(*command)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def python(self, *arguments):
        return self.output(self.bin / "python", *arguments)

    def package(self):
        folder = Path(self.python("-c", "import hopd; print(hopd.__path__[0])").strip())
        assert folder.is_relative_to(self.folder)
        return folder

    def check_programs(self):
        script = """if True:
            import hopd, subprocess, sys
            hopd.start("cpu").load("g", [[1, 2, 3], [0, 0, 1]])
            subprocess.run([sys.argv[1], "info", "g", "--json"], check=True)
        """
        assert json.loads(self.python("-c", script, self.bin / "hopctl"))["num_edges"] == 3
        assert self.output(self.bin / "hopd", "--version").startswith("hopd ")
        assert (self.package() / "py.typed").exists()

    def check_readme(self):
        examples = re.findall(r"```python\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)
        steps = "\nprint(optimizer.state_dict()['state'][0]['step'].item())"
        assert self.python("-c", examples[0] + steps) == "4.0\n"
        assert "batch_size=1024" in self.python("-c", examples[1])


def test_the_wheel_needs_no_compiler_and_no_system_library(tmp_path):
    environment = Environment(tmp_path, shutil.which("python3"))
    install = ["-m", "pip", "install", "--only-binary", ":all:"]
    environment.python(*install, "numpy")
    environment.python(*install, "--no-index", "--find-links", WHEELS, "hopd")
    environment.check_programs()
    package = environment.package()
    for binary in *package.glob("bin/*"), *package.glob("*.so"):
        for line in environment.output("ldd", binary).splitlines():
            assert str(tmp_path) in line or re.match(SYSTEM_LIBRARIES, line.strip()), line

    environment.python(*install, "--find-links", WHEELS, "hopd[nccl]")
    searched = re.search(
        r"PATH\).*\[(.*)\]", environment.output("readelf", "-d", package / "bin/hopd")
    )
    folders = searched[1].replace("$ORIGIN", str(package / "bin")).split(":")
    assert any((Path(folder) / "libnccl.so.2").exists() for folder in folders)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_example_runs(tmp_path, source):
    """Torch and PyG are borrowed from the tests' environment, since they are gigabytes."""
    environment = Environment(tmp_path, sys.executable, "--system-site-packages")
    wheel = ["--no-index", "--find-links", WHEELS, "hopd"]
    environment.python(
        "-m", "pip", "install", *(wheel if source == "wheel" else [f"git+file://{SOURCE}"])
    )
    environment.check_programs()
    environment.check_readme()


def test_a_source_install_names_the_packages_that_it_lacks(tmp_path):
    environment = Environment(tmp_path, sys.executable)
    hidden = (f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "CLI11"))
    environment.variables["CMAKE_ARGS"] = " ".join(hidden)
    result = environment.run(environment.bin / "pip", "install", f"git+file://{SOURCE}")
    assert result.returncode != 0
    assert "apt-get install libcli11-dev libfmt-dev" in result.stderr
