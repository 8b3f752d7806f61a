"""GPUs that are there but cannot be used, by a stand-in driver; and a compiler that is too old."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import BUILD, SOURCE, run

NOT_READY, NO_DEVICE, EXCLUSIVE_PROCESS = 802, 100, 3
TRY_AGAIN = 75


def with_driver(**answers):
    if not (BUILD / "stand-in/libcuda.so.1").exists():
        pytest.skip("this build has no CUDA")
    libraries = [str(BUILD / "stand-in"), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    settings = {f"STAND_IN_{name.upper()}": str(value) for name, value in answers.items()}
    kept = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    return kept | settings | {"LD_LIBRARY_PATH": ":".join(filter(None, libraries))}


def check_named(name, daemon, environment):
    checks = json.loads(daemon.run("doctor", "--json", env=environment).stdout)["checks"]
    return next(each for each in checks if each["name"] == name)


@pytest.mark.parametrize("device", ["auto", "0"])
def test_before_the_fabric_manager_is_up_the_daemon_exits_to_be_restarted(new_daemon, device):
    result = run(*new_daemon().command(device), env=with_driver(init=NOT_READY))
    assert result.returncode == TRY_AGAIN
    assert "not ready" in result.stderr
    assert "--device cpu" in result.stderr


@pytest.mark.parametrize("is_a_service", [True, False])
def test_only_a_service_waits_for_a_card_that_the_driver_does_not_see(new_daemon, is_a_service):
    daemon = new_daemon()
    (card := daemon.folder / "bus" / "0000:17:00.0").mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030200\n")
    mount = 'mount --bind "$0" /sys/bus/pci/devices && exec "$@"'
    prefix = ["unshare", "--mount", "sh", "-c", mount, card.parent]
    if run(*prefix, "true").returncode != 0:
        pytest.skip("this user may not make a mount namespace, or the machine has no PCI bus")
    environment = with_driver(init=NO_DEVICE)
    if is_a_service:
        environment["NOTIFY_SOCKET"] = str(daemon.folder / "notify")
        assert run(*prefix, *daemon.command("auto"), env=environment).returncode == TRY_AGAIN
    else:
        daemon.start(device="auto", prefix=prefix, env=environment)
        assert "warning" in next(line for line in daemon.log().splitlines() if "no GPU" in line)


def test_a_card_for_one_process_is_left_to_the_trainer(new_daemon):
    daemon = new_daemon().start(device="auto", env=with_driver(mode=EXCLUSIVE_PROCESS))
    status = daemon.json("status")
    assert (status["device"], "exclusive-process" in status["why_no_gpu"]) == ("cpu", True)
    assert "stand-in driver" not in daemon.log()  # It was asked for no context.


def test_a_driver_that_is_too_old_is_named_by_the_daemon_and_the_doctor(new_daemon):
    old = with_driver(version=11080)
    daemon = new_daemon().start(device="auto", env=old)
    assert "driver is for CUDA 11.8" in check_named("device", daemon, old)["found"]
    driver = check_named("driver", daemon, old)
    assert driver["verdict"] == "failed"
    needed = int(driver["remedy"].split("for CUDA ")[1].split()[0])
    assert check_named("driver", daemon, with_driver(version=1000 * needed))["verdict"] == "ok"


def test_the_gpu_has_the_uuid_that_nvidia_smi_gives(gpu_daemon):
    assert gpu_daemon.json("status")["engines"][0]["uuid"] in run("nvidia-smi", "-L").stdout


def test_an_old_nvcc_gives_a_build_for_the_cpu_and_says_so(tmp_path):
    toolchain = SOURCE / "cmake" / "Toolchain.cmake"
    if not toolchain.exists() or not shutil.which("cmake"):
        pytest.skip("no source tree")
    nvcc = Path(tmp_path, "nvcc")
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.5, V11.5.119'\n")
    nvcc.chmod(0o755)
    (tmp_path / "CMakeLists.txt").write_text(
        f'cmake_minimum_required(VERSION 3.25)\nproject(p NONE)\ninclude("{toolchain}")\n'
        'message(STATUS "CUDA is ${HOPD_CUDA}")'
    )
    flags = "-DHOPD_CUDA=AUTO", f"-DCMAKE_CUDA_COMPILER={nvcc}", "-GNinja"
    result = run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *flags)
    assert (result.returncode, "CUDA is OFF" in result.stdout) == (0, True), result.stderr
    assert "nvcc 11.5 is older than 12.0" in result.stderr
