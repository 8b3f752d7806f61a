#pragma once

#include "daemon/load/csc_builder.h"

namespace hopd::daemon {

// Receives the graph or the part that the loading rank sends. Arrays come as bytes, but a part's
// edges come in input order, and are placed in their columns here. Calls throw hopd::Error.
class PartReceiver {
 public:
  explicit PartReceiver(GraphArrays arrays) : arrays_(std::move(arrays)) {}

  void write(std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes);

  // `edges` is the payload of a Place message. The part's offsets and index must already be here.
  void place(std::uint32_t relation, std::span<const std::byte> edges);

  // `rows` is the payload of a PlaceRows message. The part's index must already be here.
  void place_rows(std::size_t array, std::span<const std::byte> rows);

  // Verifies the arrays and seals them.
  GraphArrays finish() &&;

 private:
  GraphArrays arrays_;
  kernels::GraphView graph_;           // This and `columns_` are set by the first `place`.
  std::vector<ColumnFiller> columns_;  // By relation.
};

}  // namespace hopd::daemon
