// What a daemon reports. Devices are named "cpu" or "cuda:N", in the daemon's own numbering.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hopd {

// Where one GPU reads a graph's topology from.
struct Placement {
  std::string device;
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;  // Read in place, from the shared host copy.
};

struct GraphInfo {
  std::string name;
  std::uint64_t version = 0;  // The same for the same content.
  std::int64_t num_nodes = 0;
  std::int64_t num_edges = 0;  // Stored, directed edges.
  std::int64_t max_in_degree = 0;
  bool mapped_ids = false;       // Whether nodes have ids of their own: see Graph::to_index.
  std::uint64_t host_bytes = 0;  // Held once, however many clients attach.
  std::vector<Placement> placements;
};

struct MemoryUse {
  std::uint64_t used = 0;
  std::uint64_t limit = 0;
};

struct EngineStatus {
  std::string device;
  std::string model;
  std::string uuid;  // Empty for the CPU, whose memory is in Status.
  MemoryUse graphs;
  MemoryUse results;
  std::uint64_t bursts = 0;
  std::uint64_t batches = 0;
};

struct Status {
  std::string version;
  std::int64_t pid = 0;
  double uptime_seconds = 0;
  std::uint64_t clients = 0;
  std::uint64_t graphs = 0;
  std::uint64_t graphs_built = 0;  // Since the daemon started.
  MemoryUse host_graphs;
  MemoryUse host_results;
  std::vector<EngineStatus> engines;
};

}  // namespace hopd
