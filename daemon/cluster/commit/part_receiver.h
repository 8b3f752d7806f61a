#pragma once

#include <optional>

#include "daemon/graph/graph.h"
#include "daemon/load/csc_builder.h"

namespace hopd::daemon {

// An image that the loading rank sends: as bytes, but for a part's edges, which come in input order
// and are placed here. Steps throw hopd::Error or shm::ImageError.
class PartReceiver {
 public:
  explicit PartReceiver(ImageMemory memory) : memory_(std::move(memory)) {}

  void write(std::uint64_t offset, std::span<const std::byte> bytes);

  // As peers.fbs says of Place. The head and the part's index must have been written.
  void place(std::uint32_t relation, std::span<const std::byte> edges);

  // A sound image.
  ImageMemory finish() &&;

 private:
  struct Placing {
    explicit Placing(const shm::GraphImage& image);

    kernels::GraphView graph;
    std::vector<ColumnFiller> columns;  // One a relation.
  };

  ImageMemory memory_;
  std::unique_ptr<Placing> placing_;
};

}  // namespace hopd::daemon
