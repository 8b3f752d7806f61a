#pragma once

#include "daemon/cluster/commit/part_sender.h"
#include "daemon/load/load_target.h"

namespace hopd::daemon {

// Splits a graph into one part for each rank, as its edges pass through. It keeps only a byte or
// two for each node. Nodes are numbered consecutively across all the types.
class PartBuilder final : public GraphWriter {
 public:
  // Sends each rank its part, except for the edges and the plan's arrays, which come later.
  PartBuilder(const LoadPlan& plan, const EdgeCounters& counted, Rank ranks, PartSender& sender);

  void place(const EdgePiece& piece) override;
  void write_array(std::size_t array, std::uint64_t offset,
                   std::span<const std::byte> bytes) override;
  void write_rows(std::size_t array, NodeSpan nodes, std::span<const std::byte> rows) override;

  // Sends the buffered edges, and the table of each rank's Share.
  void finish();

 private:
  struct Part {
    GraphManifest manifest;
    std::vector<std::uint64_t> array_bytes;  // Bytes sent so far, for each of the plan's arrays.
    std::vector<std::uint32_t> edges;        // Waiting to be sent.
  };

  Rank ranks() const { return static_cast<Rank>(parts_.size()); }

  // These call visit(rank) for each rank that holds the part, or the node.
  template <class Visit>
  void for_each_replica(Rank part, Visit visit) const;
  template <class Visit>
  void for_each_holder(std::uint64_t node, Visit visit) const;

  void count_shares(const EdgeCounters& counted);
  std::vector<kernels::NodeId> nodes_held_by(Rank rank, std::uint32_t type) const;
  std::vector<kernels::NodeId> copies_to_list(std::uint32_t type) const;
  void send_node_index(std::uint32_t type, bool ranges);
  void send_columns(std::uint32_t relation, std::span<const std::uint64_t> degrees);
  void send_attribute(std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes);
  template <class T>
  void send(Rank rank, std::string_view array, std::uint32_t owner, const std::vector<T>& values);
  void send_array(Rank rank, std::size_t array, std::span<const std::byte> bytes);
  std::size_t index_in(Rank rank, std::size_t array) const;
  void send_edges(Rank rank);

  PartSender& sender_;
  std::vector<RelationEntry> relations_;
  std::vector<RelationForm> forms_;
  std::uint32_t placing_ = 0;          // The relation of the buffered edges.
  std::vector<std::uint64_t> firsts_;  // The number of each type's first node.
  std::vector<ArrayEntry> plan_arrays_;
  std::vector<std::uint8_t> owners_;
  std::vector<bool> copied_;
  std::uint32_t replicas_;
  std::vector<Share> shares_;
  std::vector<Part> parts_;
};

}  // namespace hopd::daemon
