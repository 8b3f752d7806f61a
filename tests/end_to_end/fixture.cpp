#include "tests/end_to_end/fixture.h"

#include <csignal>
#include <map>
#include <thread>

#include "shm/gpu.h"

namespace hopd::test {

bool has_gpu() {
  try {
    shm::gpu_uuid(0);
    return true;
  } catch (const shm::GpuError&) {
    return false;
  }
}

PrivateDaemon& shared_daemon(const std::string& config) {
  // Stopped politely, so that a sanitizer's findings in a daemon fail the tests.
  struct Daemons : std::map<std::string, PrivateDaemon> {
    ~Daemons() {
      for (auto& [key, daemon] : *this) {
        if (daemon.stop(SIGTERM) != 0) std::abort();
      }
    }
  };
  static Daemons daemons;
  return daemons.try_emplace(config, config).first->second;
}

PrivateCluster& shared_cluster(int ranks, const std::string& config, const std::string& more) {
  struct Clusters : std::map<std::pair<int, std::string>, PrivateCluster> {
    ~Clusters() {
      for (auto& [key, cluster] : *this) {
        for (int rank = 0; rank < cluster.ranks(); ++rank) {
          if (cluster[rank].stop(SIGTERM) != 0) std::abort();
        }
      }
    }
  };
  static Clusters clusters;
  return clusters.try_emplace({ranks, config + more}, ranks, config, more).first->second;
}

std::string mode_name(const testing::TestParamInfo<Mode>& info) { return info.param.name; }
std::ostream& operator<<(std::ostream& out, const Mode& mode) { return out << mode.name; }

EdgeList list_of(const Edges& edges) {
  EdgeList list{edges.sources, edges.targets, edges.num_nodes};
  const Ids shape{std::ssize(edges.sources)};
  if (!edges.weights.empty()) {
    list.weight_attr = "weight";
    list.edge_attrs.push_back({{"weight", DType::float64, shape}, edges.weights.data()});
  }
  if (!edges.times.empty()) {
    list.time_attr = "time";
    list.edge_attrs.push_back({{"time", DType::int64, shape}, edges.times.data()});
  }
  return list;
}

Graph load(const Client& client, const Edges& edges, const std::string& name) {
  const Partitioner method = client.num_ranks() > 1 ? Partitioner::hash : Partitioner::automatic;
  return client.load(name, list_of(edges), {.overwrite = true, .partition = {method}});
}

const Edges& large_random_edges() {
  static const Edges edges = random_edges(100'000, 2'000'000, 1);
  return edges;
}

Sample contents(const Batch& batch) {
  return {batch.node.to_vector(), batch.row.to_vector(),   batch.col.to_vector(),
          batch.edge.to_vector(), batch.num_sampled_nodes, batch.num_sampled_edges,
          batch.batch.to_vector()};
}

std::vector<Sample> contents(Stream stream) {
  std::vector<Sample> samples;
  for (const Batch& batch : stream) samples.push_back(contents(batch));
  return samples;
}

std::string failure(ErrorCode code, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "no error was thrown";
  return "";
}

bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (std::chrono::steady_clock::now() < deadline) {
    if (holds()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return false;
}

std::uint64_t result_bytes(const Client& client) {
  const Status status = client.status();
  std::uint64_t bytes = status.host_results.used;
  for (const EngineStatus& engine : status.engines) bytes += engine.results.used;
  return bytes;
}

std::vector<std::string> trainer_command(const PrivateDaemon& daemon, Device device) {
  return {bench::program_dir() / "test-trainer", daemon.runtime_dir(),
          device.is_cuda() ? "cuda" : "cpu"};
}

}  // namespace hopd::test
