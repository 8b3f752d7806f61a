#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libclient/protocol/text.h"
#include "shm/gpu.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

enum class Verdict : std::uint8_t { ok, warning, failed };

struct Check {
  std::string name;
  Verdict verdict;
  std::string found;
  std::string remedy;
};

using Checks = std::vector<Check>;

Check check_driver() {
  const int needed = shm::least_driver_version();
  if (needed == 0) return {"driver", Verdict::ok, "this build has no CUDA, and needs none"};
  const std::string driver = fmt::format("NVIDIA's driver for CUDA {} or later", needed / 1000);
  const std::optional<int> version = shm::driver_version();
  if (!version) {
    const bool has_gpu = access("/dev/nvidiactl", F_OK) == 0;
    return {"driver", has_gpu ? Verdict::failed : Verdict::warning,
            "libcuda.so.1 was not found, so batches stay on the CPU",
            "For a GPU, install " + driver + ". Start a container with --gpus all."};
  }
  return {"driver", *version >= needed ? Verdict::ok : Verdict::failed,
          fmt::format("for CUDA {}.{}", *version / 1000, *version % 1000 / 10),
          "Install " + driver + ", or hopd's wheel, which needs only CUDA 12."};
}

std::optional<int> nccl_version() {
  void* const library = dlopen("libnccl.so.2", RTLD_LAZY);
  void* const symbol = library != nullptr ? dlsym(library, "ncclGetVersion") : nullptr;
  int version = 0;
  if (symbol == nullptr || reinterpret_cast<int (*)(int*)>(symbol)(&version) != 0)
    return std::nullopt;
  return version;
}

Check check_nccl(const std::optional<Status>& status) {
  if (status && status->cluster) {
    const ClusterStatus& cluster = *status->cluster;
    const bool is_missed = cluster.nccl_is_wanted && cluster.transport != "nccl" &&
                           !status->engines.front().uuid.empty();
    return {"nccl", is_missed ? Verdict::warning : Verdict::ok,
            "rounds go over " + transport_text(cluster),
            "Install NCCL 2.18 or later on every rank."};
  }
  const std::optional<int> version = nccl_version();
  const std::string found =
      version ? fmt::format("version {}.{}", *version / 10'000, *version % 10'000 / 100)
              : "not installed";
  return {"nccl", Verdict::ok, found + "; only a cluster of GPUs needs it"};
}

void check_devices(Checks& checks, const Client& client, const Status& status) {
  if (!status.why_no_gpu.empty()) {
    checks.push_back(
        {"device", Verdict::warning, "the daemon runs on the CPU: " + status.why_no_gpu,
         "If there is a GPU, run nvidia-smi as the daemon's user, and then restart the daemon."});
    return;
  }
  for (const EngineStatus& engine : status.engines)
    checks.push_back({"device", Verdict::ok, engine.device + ", " + engine.model});
  if (status.engines.front().uuid.empty() || client.serves(Device::cuda())) return;
  checks.push_back(
      {"device", Verdict::warning, "the daemon does not serve this process's cuda:0",
       "Check CUDA_VISIBLE_DEVICES here, and `device` in the daemon's configuration."});
}

void check_limits(Checks& checks, const Status& status) {
  constexpr std::uint64_t kEnoughDescriptors = 4096;
  checks.push_back(
      {"limits", status.descriptor_limit >= kEnoughDescriptors ? Verdict::ok : Verdict::warning,
       fmt::format("the daemon may open {} files", with_commas(status.descriptor_limit)),
       "Each client and each chunk of results takes some. Raise LimitNOFILE in the unit, or "
       "`ulimit -n`, to 65536."});
  if (!status.cluster || status.cluster->transport != "nccl" ||
      status.locked_memory_limit == RLIM_INFINITY)
    return;
  checks.push_back(
      {"limits", Verdict::warning,
       "the daemon may lock " + protocol::byte_size(status.locked_memory_limit),
       "RDMA needs more. Set LimitMEMLOCK=infinity in the unit, or `ulimit -l unlimited`."});
}

void check_room(Checks& checks, const Status& status) {
  constexpr std::uint64_t kLeastDisk = 16 << 20;
  constexpr std::uint64_t kAmpleDisk = std::uint64_t{1} << 30;
  constexpr double kNearlyFull = 0.9;
  const std::uint64_t free = status.disk.limit - status.disk.used;
  const Verdict short_of_disk = free < kLeastDisk ? Verdict::failed : Verdict::warning;
  checks.push_back({"disk", free >= kAmpleDisk ? Verdict::ok : short_of_disk,
                    fmt::format("{} free for {}", protocol::byte_size(free), status.state_dir),
                    "Each graph is stored there. Drop some, free space, or give the daemon another "
                    "--state-dir."});
  checks.push_back(
      {"memory",
       report::share_of(status.host_graphs.used, status.host_graphs.limit) < kNearlyFull
           ? Verdict::ok
           : Verdict::warning,
       "graphs hold " + use_text(status.host_graphs),
       "Drop a graph, or raise memory.host_graphs in the daemon's configuration."});
}

void check_graphs(Checks& checks, const Client& client, const Status& status) {
  checks.push_back({"graphs", Verdict::ok, with_commas(status.graphs) + " served"});
  for (const UnservedGraph& each : status.unserved) {
    checks.push_back({"graphs", Verdict::failed, each.name + " is not served: " + each.why,
                      "Load it again with --overwrite, or drop it."});
  }
  for (const UnservedGraph& each : status.unstored) {
    checks.push_back({"graphs", Verdict::failed,
                      each.name + " would be lost at a restart: " + each.why,
                      "Load it again, which stores it, or drop it."});
  }
  for (const GraphInfo& graph : client.list()) {
    for (std::size_t rank = 0; rank < graph.parts.size(); ++rank) {
      if (graph.parts[rank].served) continue;
      checks.push_back({"graphs", Verdict::failed,
                        fmt::format("rank {} does not serve its part of {}", rank, graph.name),
                        "Start that rank. If it has lost the part, load the graph again."});
    }
  }
}

void check_peers(Checks& checks, const ClusterStatus& cluster) {
  for (std::size_t rank = 0; rank < cluster.peers.size(); ++rank) {
    const PeerStatus& peer = cluster.peers[rank];
    checks.push_back(
        {"peers", peer.up ? Verdict::ok : Verdict::failed,
         fmt::format("rank {} at {} is {}", rank, peer.address,
                     peer.up ? "up" : "down: " + peer.trouble),
         "Start hopd there with its rank's file, and let the port through any firewall."});
  }
}

std::optional<Status> check_daemon(Checks& checks, ConnectOptions connect) try {
  connect.only_watches = true;
  const Client client = Client::connect(connect);
  Status status = client.status();
  checks.push_back({"daemon", status.version == HOPD_VERSION ? Verdict::ok : Verdict::warning,
                    fmt::format("hopd {} at {}", status.version, client.runtime_dir()),
                    "This hopctl is " HOPD_VERSION ". Restart the daemon to finish an upgrade."});
  checks.push_back({"permissions", Verdict::ok, user_name(geteuid()) + " may use it"});
  check_devices(checks, client, status);
  check_limits(checks, status);
  check_room(checks, status);
  check_graphs(checks, client, status);
  if (status.cluster) check_peers(checks, *status.cluster);
  return status;
} catch (const Error& error) {
  if (error.code() == ErrorCode::permission_denied) {
    checks.push_back(
        {"permissions", Verdict::failed, error.what(),
         fmt::format("For the system's daemon: sudo usermod -aG hopd {}, and then log in again.",
                     user_name(geteuid()))});
  } else {
    checks.push_back(
        {"daemon", Verdict::failed, error.what(),
         "For the system's daemon: sudo systemctl start hopd, and see journalctl -u hopd."});
  }
  return std::nullopt;
}

const char* name_of(Verdict verdict) {
  return std::array{"ok", "warning", "failed"}.at(static_cast<std::size_t>(verdict));
}

}  // namespace

Report doctor(const ConnectOptions& connect) {
  Checks checks;
  const std::optional<Status> status = check_daemon(checks, connect);
  checks.push_back(check_driver());
  checks.push_back(check_nccl(status));
  const bool failed = std::ranges::count(checks, Verdict::failed, &Check::verdict) > 0;
  return {[=] {
            Json listed = Json::array();
            for (const Check& each : checks) {
              listed.push_back(
                  {{"name", each.name}, {"verdict", name_of(each.verdict)}, {"found", each.found}});
              if (each.verdict != Verdict::ok) listed.back()["remedy"] = each.remedy;
            }
            return Json{{"ok", !failed}, {"checks", listed}};
          },
          [=] {
            Table table("lll");
            for (const Check& each : checks) {
              table.add({name_of(each.verdict), each.name, each.found});
              if (each.verdict != Verdict::ok) table.add({"", "", each.remedy});
            }
            return table.text();
          },
          failed};
}

}  // namespace hopd::hopctl
