// An image's arrays as the kernels and the builders see them, whether it is whole or a part.
#pragma once

#include <functional>

#include "daemon/catalog/csc_builder.h"
#include "kernels/graph_view.h"
#include "shm/graph_image.h"

namespace hopd::daemon {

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
