#pragma once

#include "daemon/load/block_filler.h"
#include "daemon/load/load_target.h"

namespace hopd::daemon {

// The graph's counts, and no arrays yet. Also says which relations need edge ids.
std::pair<shm::Directory, std::vector<shm::RelationForm>> bare_directory(
    const LoadPlan& plan, const EdgeCounters& counted);

// The image of a graph that is not partitioned, built in shared memory.
class WholeImage final : public ImageWriter {
 public:
  static std::uint64_t bytes_for(const LoadPlan& plan, const EdgeCounters& counted);

  // Takes the counters' degrees.
  WholeImage(const LoadPlan& plan, EdgeCounters& counted, shm::Budget& budget);

  void place(const EdgePiece& piece) override { columns_[piece.relation].append(piece); }
  void write_array(std::size_t array, std::uint64_t offset,
                   std::span<const std::byte> bytes) override;

  // With its checksum.
  ImageMemory finish() &&;

 private:
  shm::Directory directory_;
  std::size_t plan_arrays_;
  ImageMemory memory_;
  shm::GraphImage image_;
  std::vector<BlockFiller> columns_;
};

}  // namespace hopd::daemon
