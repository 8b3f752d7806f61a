// Where loads go and drops take effect: this daemon's catalog, or every rank's.
#pragma once

#include <chrono>
#include <optional>

#include "daemon/load/csc_builder.h"
#include "daemon/store/catalog.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// A load that makes no progress for this long no longer holds up other loads of the same content.
inline constexpr std::chrono::seconds kLoadStallsAfter(5);

struct PartitionPlan {
  wire::PartitionMethod method = wire::PartitionMethod::automatic;
  std::string label;
  std::uint64_t layout = 0;  // A hash of the other fields. `owners` and `copied` come later.
  std::uint32_t replicas = 1;
  std::vector<std::uint8_t> owners;
  std::vector<std::uint32_t> copied;
};

// What a client says that it will send.
struct LoadPlan {
  std::string name;
  protocol::Content content{};
  std::vector<NodeTypeEntry> node_types;
  std::vector<RelationEntry> relations;  // Of their counts, only `input_edges` is set.
  std::vector<ArrayEntry> arrays;        // Besides the topology.
  bool undirected = false;
  bool overwrite = false;
  PartitionPlan partition;
  bool temporary = false;
  bool coalesce = false;
  std::uint64_t secret = 0;     // Not 0 if it comes in shares: see wire.fbs.
  User user;                    // The user who asks for the load.
  std::uint32_t loaded_by = 0;  // The user who will own the graph.

  std::uint64_t num_nodes() const { return first_nodes(node_types).back(); }

  // The layout that the client asked for, or nothing if any layout will do.
  std::optional<std::uint64_t> stated_layout() const {
    if (partition.method == wire::PartitionMethod::automatic) return std::nullopt;
    return partition.layout;
  }
};

// Takes the second pass over a graph's edges, and then the plan's arrays.
class GraphWriter {
 public:
  virtual ~GraphWriter() = default;
  virtual void place(const EdgePiece& piece) = 0;
  virtual void write_array(std::size_t array, std::uint64_t offset,
                           std::span<const std::byte> bytes) = 0;
  virtual void write_rows(std::size_t array, NodeSpan nodes, std::span<const std::byte> rows) = 0;
};

// One load's change to a LoadTarget. Destroying it without a commit abandons the load.
class LoadTransaction {
 public:
  virtual ~LoadTransaction() = default;
  virtual void show_progress() {}

  // Call this once the edges are counted. The writer lasts as long as the transaction.
  virtual GraphWriter& open(const LoadPlan& plan, EdgeCounters& counted) = 0;
  virtual GraphPtr commit(const LoadPlan& plan) = 0;
};

// Only one thread may use a LoadTarget and its transactions. Failures throw hopd::Error.
class LoadTarget {
 public:
  struct Start {
    GraphPtr loaded;     // The name already holds this content.
    bool later = false;  // Another client is sending the same content.
    std::unique_ptr<LoadTransaction> transaction;
    std::optional<std::uint32_t> owner;  // If the load repairs a graph, the user who owns it.
  };

  virtual ~LoadTarget() = default;
  virtual std::uint32_t ranks() const = 0;
  virtual Start begin(const LoadPlan& plan) = 0;
  virtual void drop(const std::string& name) = 0;
};

// For a daemon without a cluster. It holds every graph whole, whatever partition is asked for.
std::unique_ptr<LoadTarget> make_local_load_target(Catalog& catalog, shm::Budget& budget);

}  // namespace hopd::daemon
