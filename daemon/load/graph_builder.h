#pragma once

#include "daemon/load/block_filler.h"
#include "daemon/load/load_target.h"

namespace hopd::daemon {

// Returns a manifest with the graph's counts but no arrays, and which relations need edge ids.
std::pair<GraphManifest, std::vector<RelationForm>> bare_manifest(const LoadPlan& plan,
                                                                  const EdgeCounters& counted);

// Returns the manifest of a graph that is not partitioned.
GraphManifest whole_manifest(const LoadPlan& plan, const EdgeCounters& counted);

// Builds the arrays of a graph that is not partitioned.
class GraphBuilder final : public GraphWriter {
 public:
  // Takes the counters' degrees.
  GraphBuilder(const LoadPlan& plan, EdgeCounters& counted, shm::Budget& budget,
               const DiskTier& disk = {});

  void place(const EdgePiece& piece) override { columns_[piece.relation].append(piece); }
  void write_array(std::size_t array, std::uint64_t offset,
                   std::span<const std::byte> bytes) override;
  void write_rows(std::size_t array, NodeSpan nodes, std::span<const std::byte> rows) override;

  // The result is sealed.
  GraphArrays finish() &&;

 private:
  std::size_t plan_arrays_;  // The client sends this many arrays, which come last in the manifest.
  GraphArrays arrays_;
  std::vector<BlockFiller> columns_;
};

}  // namespace hopd::daemon
