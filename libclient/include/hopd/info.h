// What a daemon reports. Devices are named "cpu" or "cuda:N", in the daemon's own numbering.
#pragma once

#include <hopd/attribute.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hopd {

// Where one GPU reads a graph's arrays from.
struct Placement {
  std::string device;
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;  // Read in place, from the shared host copy.
};

// One rank's part of a partitioned graph.
struct Part {
  std::int64_t nodes = 0;      // Those that it owns,
  std::int64_t edges = 0;      // the edges into them,
  std::int64_t cut_edges = 0;  // and those of these that come from another rank's node.
  std::int64_t copied_nodes = 0;
  std::int64_t copied_edges = 0;
  std::uint64_t host_bytes = 0;
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;
  bool served = false;  // Else the rank is down or has lost it, and the last two are 0.
};

// The counts are the whole graph's, and the sizes this daemon's.
struct GraphInfo {
  std::string name;
  std::uint64_t version = 0;  // The same for the same content and partition.
  std::int64_t num_nodes = 0;
  std::int64_t num_edges = 0;  // Stored, directed edges.
  std::int64_t max_in_degree = 0;
  bool mapped_ids = false;       // Whether nodes have ids of their own: see Graph::to_index.
  std::uint64_t host_bytes = 0;  // Held once, however many clients attach.
  std::vector<Placement> placements;
  std::string partitioner;                // "range", "hash", or a table's label.
  std::vector<Part> parts;                // By rank. Empty unless it is partitioned.
  std::vector<AttributeInfo> node_attrs;  // By name, like the next two.
  std::vector<AttributeInfo> edge_attrs;
  std::vector<std::string> splits;
  std::string weight_attr;  // Empty if it has no weights, like the next.
  std::string time_attr;
  bool times_of_nodes = false;
  bool times_are_dates = false;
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

struct PeerStatus {
  std::string address;
  bool up = false;
  std::string trouble;  // Why it is not.
};

// Since the daemon started.
struct Traffic {
  // For this rank's own jobs. A row is a node expanded, and counts if it has an edge to draw.
  std::uint64_t hops = 0;  // One for a whole burst.
  std::uint64_t rows = 0;
  std::uint64_t remote_rows = 0;
  std::uint64_t remote_edges = 0;

  // For any rank's. A round is a hop or a fetch of attributes. Bytes are those that this rank sent.
  std::uint64_t rounds = 0;
  std::uint64_t exchanges = 0;
  std::uint64_t count_bytes = 0;  // Counts always go over ZeroMQ.
  std::uint64_t nccl_bytes = 0;   // Rows, edges and attributes, like the next.
  std::uint64_t zeromq_bytes = 0;

  std::uint64_t remote_attribute_bytes = 0;  // Fetched for this rank's own jobs.
};

struct ClusterStatus {
  int rank = 0;
  std::vector<PeerStatus> peers;  // By rank, this daemon included.
  std::string transport;          // "nccl" or "zeromq".
  std::string why_no_nccl;
  Traffic traffic;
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
  std::optional<ClusterStatus> cluster;
};

}  // namespace hopd
