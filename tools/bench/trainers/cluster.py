"""The standard job on a job's own cluster. Run it under torchrun, with one trainer on each host.

The first run writes the graph to FOLDER, which every host must see. On one host it only loads.
"""

import argparse
import contextlib
import itertools
import os
import re
import signal
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import standard
import torch.distributed as dist

import hopd

DEADLINE = 15  # The default of cluster.deadline.


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


def from_all(value: float) -> list[float]:
    values = [value] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def daemon_of(client: hopd.Client) -> int:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_hopd = (process / "comm").read_text() == "hopd\n"
            if is_hopd and client.runtime_dir in (process / "cmdline").read_text():
                return int(process.name)
    raise RuntimeError("the daemon is not among this host's processes")


def peak_mib(process: int) -> float:
    found = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[0]) / 1024


def bytes_received() -> int:
    """On every interface but loopback, headers included."""
    lines = [line.split() for line in Path("/proc/self/net/dev").read_text().splitlines()[2:]]
    return sum(int(line[1]) for line in lines if line[0] != "lo:")


def load(client: hopd.Client, arguments: argparse.Namespace) -> hopd.Graph:
    rank, count = dist.get_rank(), dist.get_world_size()
    file = arguments.folder / "edges"
    total = file.stat().st_size // 8
    first, end = total * rank // count, total * (rank + 1) // count
    edges = tuple(
        np.fromfile(file, np.int32, end - first, offset=4 * (first + skip)) for skip in (0, total)
    )
    nodes = np.arange(rank, arguments.nodes, count)
    rows = np.random.default_rng(rank).random((len(nodes), standard.FEATURES), np.float32)
    start = time.perf_counter()
    if count == 1:
        graph = client.load("standard", edges, features=rows)
    else:
        options = {"features": (nodes, rows), "replicas": arguments.replicas}
        graph = client.load_together("standard", edges, **options)
    seconds = time.perf_counter() - start
    peaks = from_all(peak_mib(os.getpid()) + peak_mib(daemon_of(client)))
    say(f"load: {seconds:.1f} s; each host's peak in MiB: {[round(each) for each in peaks]}")
    return graph


def stream(graph: hopd.Graph, batches: int, **options: Any) -> hopd.Stream:
    seeds = np.random.default_rng().permutation(graph.num_nodes)[: batches * standard.BATCH_SIZE]
    return graph.stream(seeds, standard.FANOUTS, batch_size=standard.BATCH_SIZE, **options)


def measure_traffic(graph: hopd.Graph, arguments: argparse.Namespace) -> None:
    """Only the first trainer streams. One epoch warms the cache."""
    options = {"attrs": ["x"], "read_ahead": arguments.read_ahead, "read_ahead_bytes": 1 << 40}
    for repeat in range(1 + arguments.repeats):
        before, start = bytes_received(), time.perf_counter()
        batches = sum(1 for _ in stream(graph, arguments.batches, **options))
        received, seconds = bytes_received() - before, time.perf_counter() - start
        if repeat > 0:
            rate = received / seconds / 125e3
            say(f"{received / batches / 1e6:.1f} MB a batch, at {rate:.0f} Mb/s")


def measure_pause(graph: hopd.Graph, victim: int, fault: signal.Signals) -> None:
    """The last host's daemon suffers `fault` while the first trainer streams, without features."""
    dist.barrier()
    if dist.get_rank() == dist.get_world_size() - 1:
        time.sleep(1)
        os.kill(victim, fault)
    times = [time.perf_counter()]
    batches = stream(graph, 2000) if dist.get_rank() == 0 else ()
    for _ in batches:
        times.append(time.perf_counter())
        if times[-1] - times[0] > (4 + DEADLINE if fault == signal.SIGSTOP else 4):
            break
    gaps = sorted(later - earlier for earlier, later in itertools.pairwise(times)) or [0]
    say(f"{fault.name}: the longest wait for a batch was {gaps[-1]:.2f} s")
    dist.barrier()


def main() -> None:
    flags = standard.parser(__doc__)
    flags.add_argument("folder", type=Path)
    flags.add_argument("--device", default="auto")
    flags.add_argument("--replicas", type=int, default=1, help="With 2, it measures failing over")
    flags.add_argument("--batches", type=int, default=96)
    flags.add_argument("--read-ahead", type=int, default=31)
    arguments = flags.parse_args()
    if not (arguments.folder / "edges").exists():
        arguments.folder.mkdir(parents=True, exist_ok=True)
        standard.edge_index(arguments.nodes).numpy().tofile(arguments.folder / "edges")
        return
    dist.init_process_group("gloo")
    with tempfile.NamedTemporaryFile("w") as config:
        # Room for a tenth of the rows, each with its slot. A CPU's bursts are then a GPU's 16 jobs.
        cache = arguments.nodes // 10 * (4 * standard.FEATURES + 24)
        table = f"[cluster]\nrow_cache = {cache}\n" if dist.get_world_size() > 1 else ""
        config.write(
            f"threads = 16\nmemory.host_results = '90%'\nmemory.client_results = '100%'\n{table}"
        )
        config.flush()
        dist.barrier()
        start = time.perf_counter()
        client = hopd.start_cluster(device=arguments.device, config=config.name)
    say(f"start_cluster: {max(from_all(time.perf_counter() - start)):.2f} s")
    graph = load(client, arguments)
    if client.num_ranks > 1 and arguments.replicas == 1 and dist.get_rank() == 0:
        measure_traffic(graph, arguments)
    for fault in (signal.SIGSTOP, signal.SIGKILL) if arguments.replicas > 1 else ():
        measure_pause(graph, victim := daemon_of(client), fault)
        if fault == signal.SIGSTOP:
            os.kill(victim, signal.SIGCONT)
            while client.status()["peers_up"] < client.num_ranks:
                time.sleep(0.1)
    dist.barrier()


if __name__ == "__main__":
    main()
