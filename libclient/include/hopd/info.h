// What a daemon reports. Devices are named "cpu" or "cuda:N", in the daemon's own numbering.
#pragma once

#include <hopd/attribute.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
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
  std::int64_t nodes = 0;      // The nodes that the rank owns.
  std::int64_t edges = 0;      // The edges into those nodes.
  std::int64_t cut_edges = 0;  // How many of `edges` come from another rank's node.
  std::int64_t copied_nodes = 0;
  std::int64_t copied_edges = 0;
  std::uint64_t host_bytes = 0;
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;
  bool served = false;  // If false, the rank is down or lost the part; the GPU sizes are 0.
};

struct NodeTypeInfo {
  std::string name;
  std::int64_t num_nodes = 0;
  bool mapped_ids = false;
  std::vector<AttributeInfo> attrs;
  std::vector<std::string> splits;
  std::int64_t unused_ids = 0;  // How many of `num_nodes` are holes: see Graph::nodes.
};

struct RelationInfo {
  std::string name;  // "SRC:REL:DST".
  std::string source_type;
  std::string target_type;
  std::int64_t num_edges = 0;
  std::int64_t max_in_degree = 0;
  std::vector<AttributeInfo> attrs;
  bool has_weights = false;
  bool has_times = false;
  bool times_of_nodes = false;
  std::int64_t next_edge_id = 0;  // The id that the next new edge gets. No id is used twice.
};

// Counts cover the whole graph, and sizes in bytes cover this daemon only. A typed graph lists its
// attributes and splits only under `node_types` and `relations`.
struct HOPD_API GraphInfo {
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
  int replicas = 0;                       // With `parts`: how many ranks hold each.
  std::vector<AttributeInfo> node_attrs;  // Attributes and splits are sorted by name.
  std::vector<AttributeInfo> edge_attrs;
  std::vector<std::string> splits;
  std::string weight_attr;  // Empty if the graph has no weights; `time_attr`, if no times.
  std::string time_attr;
  bool times_are_dates = false;

  // Types and relations are in stored order. A plain graph has one of each, with an empty name.
  std::vector<NodeTypeInfo> node_types;
  std::vector<RelationInfo> relations;

  std::int64_t loaded_by = 0;   // The user who may change or drop it, besides administrators.
  std::int64_t unused_ids = 0;  // The holes of all node types: see Graph::nodes.

  bool undirected = false;  // How it was loaded. Updates keep to both.
  bool coalesce = false;
  std::uint64_t updates = 0;  // How many this version has had since the load.
  std::uint64_t overlay_bytes =
      0;  // The part of `host_bytes` that holds changes until a compaction.

  bool is_typed() const { return !node_types.empty() && !node_types.front().name.empty(); }

  // Throughout the API, an empty name means the graph's only type or relation, and a relation's
  // middle name is enough if it is unique. Both calls throw if no single one matches.
  const NodeTypeInfo& node_type(std::string_view type) const;
  const RelationInfo& relation(std::string_view relation) const;

  // In an undirected graph, the relation with the reverses of one between two types. Else null.
  const RelationInfo* twin_of(const RelationInfo& relation) const;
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
  std::string trouble;  // Why the peer is down.
};

// Since the daemon started.
struct Traffic {
  // These count this rank's own jobs. `rows` counts the expanded targets that have an edge to draw.
  std::uint64_t hops = 0;  // A hop of a whole burst counts once.
  std::uint64_t rows = 0;
  std::uint64_t remote_rows = 0;
  std::uint64_t remote_edges = 0;

  // These count any rank's jobs. A round is a hop or an attribute fetch. Bytes are those sent.
  std::uint64_t rounds = 0;
  std::uint64_t exchanges = 0;
  std::uint64_t count_bytes = 0;  // Counts always go over ZeroMQ.
  std::uint64_t nccl_bytes = 0;   // Targets, edges and attributes go over NCCL or ZeroMQ.
  std::uint64_t zeromq_bytes = 0;

  std::uint64_t remote_attribute_bytes = 0;  // Fetched for this rank's own jobs.
};

struct ClusterStatus {
  int rank = 0;
  std::vector<PeerStatus> peers;  // By rank, this daemon included.
  std::string transport;          // "nccl" or "zeromq".
  std::string why_no_nccl;
  Traffic traffic;
  std::string why_nccl;         // Why NCCL can be used, if it is in use.
  bool nccl_is_wanted = false;  // Whether the configuration asks for NCCL.
};

// Limits on a load. The client's file readers enforce `line_bytes` and `unpacked_bytes`.
struct LoadLimits {
  std::uint64_t nodes = 0xffffffff;
  std::uint64_t edges = std::uint64_t{1} << 40;
  std::uint64_t line_bytes = std::uint64_t{1} << 26;
  std::uint64_t unpacked_bytes = std::uint64_t{1} << 40;
};

struct ClientStatus {
  std::uint64_t id = 0;
  std::int64_t pid = 0;  // As the daemon sees it: 0 from another container.
  std::int64_t uid = 0;
  std::uint64_t batches = 0;
  std::uint64_t waiting = 0;  // The count of its requests that are waiting.
  std::uint64_t result_bytes = 0;
};

// Counts the samples answered within `seconds` of arrival that fall in no earlier bucket.
struct LatencyBucket {
  double seconds = 0;
  std::uint64_t count = 0;
};

struct UnservedGraph {
  std::string name;
  std::string why;
};

// Counts are since the daemon started.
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
  std::vector<ClientStatus> client_list;
  std::uint64_t sampled_edges = 0;
  std::uint64_t failed_requests = 0;
  std::vector<LatencyBucket> latency;  // The last has no bound: its seconds are infinite.
  std::vector<UnservedGraph> unserved;
  LoadLimits limits;
  std::string state_dir;
  MemoryUse disk;  // The file system of `state_dir`.
  std::string why_no_gpu;
  std::uint64_t descriptor_limit = 0;
  std::uint64_t locked_memory_limit = 0;
  std::vector<UnservedGraph> unstored;  // Graphs that are served, but that a restart would lose.
  std::uint64_t updates = 0;
  std::uint64_t compactions = 0;
};

}  // namespace hopd
