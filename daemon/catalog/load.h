#pragma once

#include <optional>

#include "daemon/catalog/csc_builder.h"
#include "daemon/catalog/graph.h"
#include "libclient/protocol/content_hash.h"

namespace hopd::daemon {

// What a client says that it will send.
struct LoadPlan {
  std::string name;
  protocol::Content content{};
  std::uint64_t num_nodes = 0;
  std::uint64_t num_edges = 0;
  std::vector<shm::ArrayEntry> arrays;  // Besides the topology.
  bool undirected = false;
  bool coalesce = false;
  bool overwrite = false;
};

// One graph's image, built from pieces as they arrive. Each step throws hopd::Error if the pieces
// are not those of the plan, after which the load is of no use.
class Load {
 public:
  Load(LoadPlan plan, shm::Budget& budget);

  const LoadPlan& plan() const { return plan_; }

  void add_edges(CscBuilder::Ids sources, CscBuilder::Ids targets);
  void add_array_bytes(std::size_t array, std::span<const std::uint8_t> bytes);

  // A complete image, with its checksum.
  ImageMemory finish() &&;

 private:
  struct Draft {
    Draft(const LoadPlan& plan, CscSizes sizes, shm::Budget& budget);
    CscArrays csc() const;
    std::span<std::uint8_t> array(const shm::ArrayEntry& entry) const;

    shm::Directory directory;
    ImageMemory memory;
    shm::GraphImage image;
  };

  void start_draft_once_counted();
  Draft& draft();

  LoadPlan plan_;
  shm::Budget& budget_;
  shm::Reservation counters_;
  CscBuilder builder_;
  protocol::ContentHash hash_;
  std::optional<Draft> draft_;
  std::size_t current_array_ = 0;
  std::vector<std::uint64_t> array_bytes_;
};

}  // namespace hopd::daemon
