#pragma once

#include "daemon/load/csc_builder.h"

namespace hopd::daemon {

// Takes in the graph or the part that the loading rank sends. Arrays come as bytes, but a part's
// edges come in input order, and are placed in their columns here. Steps throw hopd::Error.
class PartReceiver {
 public:
  explicit PartReceiver(GraphArrays arrays) : arrays_(std::move(arrays)) {}

  void write(std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes);

  // `edges` is laid out as peers.fbs says of Place. The offsets and the index must have come.
  void place(std::uint32_t relation, std::span<const std::byte> edges);

  // The result is sound and sealed.
  GraphArrays finish() &&;

 private:
  GraphArrays arrays_;
  kernels::GraphView graph_;           // Set, like the next, when the first edges come.
  std::vector<ColumnFiller> columns_;  // One a relation.
};

}  // namespace hopd::daemon
