// An image's arrays as the kernels and the builders see them, whether it is whole or a part.
#pragma once

#include <functional>

#include "kernels/plan/graph_view.h"
#include "shm/graph_image.h"

namespace hopd::daemon {

// One relation's arrays, borrowed and writable.
struct CscArrays {
  std::span<std::uint64_t> offsets;
  std::span<std::uint32_t> sources;
  std::span<std::uint64_t> edge_ids;  // Empty if the ids follow from the order.

  // Empty if there are none. Until `settle_columns`, the sums are each weight's own bits.
  std::span<std::uint32_t> log_weights;
  std::span<std::uint64_t> weight_sums;
  std::span<std::int64_t> times;
};

CscArrays csc_of(const shm::GraphImage& image, std::uint32_t relation);

// A part's version is not the whole graph's, so that no rank mistakes one layout for another.
std::uint64_t version_of(const shm::Directory& directory);

// With each array at address_of(entry), or else in the image's own memory.
using AddressOf = std::function<const std::byte*(const shm::ArrayEntry&)>;
kernels::GraphView view_of(const shm::GraphImage& image, const AddressOf& address_of = {});

// For `nodes`, which rise.
std::vector<kernels::HeldWord> index_of_held(std::span<const kernels::NodeId> nodes,
                                             std::uint64_t num_nodes);

// GraphImage::verify, and for a part that its index agrees with its rows. Afterwards no node id
// leads a kernel outside the image. Throws shm::ImageError.
void verify_graph(const shm::GraphImage& image);

}  // namespace hopd::daemon
