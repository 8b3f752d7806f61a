"""What `cmake --install` leaves, used from outside the build."""

import json
import os
import shutil

import pytest
from harness import BIN, BUILD, SOURCE, run


def succeed(*command, **options):
    result = run(*command, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    cache = BUILD / "CMakeCache.txt"
    if not cache.exists() or "HOPD_SANITIZE:STRING=\n" not in cache.read_text():
        pytest.skip("this is a bundle or a sanitizer's build, which are not installed")
    folder = tmp_path_factory.mktemp("prefix")
    succeed("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def test_the_example_trainer_builds_against_the_installed_package(prefix, daemon, tmp_path):
    source = shutil.copytree(SOURCE / "libclient" / "examples" / "trainer", tmp_path / "source")
    strict = "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
    succeed(
        "cmake", "-GNinja", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", strict
    )
    succeed("cmake", "--build", tmp_path, "--parallel", 1)
    environment = os.environ | {"HOPD_RUNTIME_DIR": str(daemon.runtime_dir)}
    succeed(prefix / "bin" / "hopctl", "load", "g", daemon.file("1 0\n2 0\n3 1\n"), env=environment)
    output = succeed(tmp_path / "trainer", "g", 1, env=environment).stdout
    assert output.startswith("epoch 0: 1 batches, 3 edges, to host memory")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="no systemd")
def test_systemd_accepts_the_unit_and_the_user(prefix, tmp_path):
    unit = prefix / "lib" / "systemd" / "system" / "hopd.service"
    assert "hopd" not in succeed("systemd-analyze", "verify", "--man=no", unit).stderr
    assert (prefix / "share" / "man" / "man8" / "hopd.8").exists()
    assert f"{prefix}/etc/hopd/hopd.toml" in unit.read_text()
    (tmp_path / "etc").mkdir()
    users = prefix / "lib" / "sysusers.d" / "hopd.conf"
    planned = succeed("systemd-sysusers", "--dry-run", "--root", tmp_path, users)
    assert "Creating user 'hopd'" in planned.stderr


def test_the_build_checked_what_every_source_folder_includes(prefix):
    tops = "daemon", "kernels", "libclient", "shm", "tools"
    folders = {path.parent for top in tops for path in (SOURCE / top).rglob("*.cpp")}
    names = {"_".join(each.relative_to(SOURCE).parts) for each in folders}
    checked = {path.stem.removeprefix("layer_") for path in (BUILD / "layers").iterdir()}
    assert names - checked == {"libclient_examples_trainer"}


def test_installing_again_keeps_an_edited_configuration(prefix):
    config = prefix / "etc" / "hopd" / "hopd.toml"
    assert "[memory]" in config.read_text()
    config.write_text("threads = 3\n")
    succeed("cmake", "--install", BUILD, "--prefix", prefix)
    assert config.read_text() == "threads = 3\n"


def test_a_trial_run_of_the_benchmark_counts_a_clusters_traffic():
    trial = ["--device", "cpu", "--nodes", 3000, "--cluster", 2, "--json"]
    plain, *copied = json.loads(succeed(BIN / "hopd-bench", *trial).stdout)["partitions"][3:]
    assert (plain["partition"], plain["exchanges_a_hop"]) == ("hash", 3)
    assert plain["remote_share"] > copied[0]["remote_share"] > copied[1]["remote_share"] > 0
    assert 4 < plain["bytes_a_remote_edge"] < 8


def test_a_trial_run_of_the_benchmark_checks_its_samples():
    trial = ["--device", "cpu", "--nodes", 3000, "--seconds", 0.02, "--repeats", 1, "--json"]
    figures = json.loads(succeed(BIN / "hopd-bench", *trial).stdout)
    assert figures["samples_checked"] >= 20
    assert figures["clients"]["host_graph_bytes"] == figures["graph"]["host_bytes"]
    assert figures["idle"]["bursts"] == 0
