#include "libclient/protocol/book.h"

#include <xxhash.h>

#include <algorithm>

namespace hopd::protocol {

std::vector<std::uint32_t> balanced_range_ends(std::uint64_t num_nodes, std::uint32_t ranks) {
  std::vector<std::uint32_t> ends(ranks);
  for (std::uint64_t count = 1; count <= ranks; ++count) {
    const std::uint64_t end = num_nodes / ranks * count + std::min(num_nodes % ranks, count);
    ends[count - 1] = static_cast<std::uint32_t>(end);
  }
  return ends;
}

std::uint64_t layout_of(wire::PartitionMethod method, std::span<const std::uint8_t> owners,
                        std::span<const std::uint32_t> copied) {
  if (method == wire::PartitionMethod::automatic) method = wire::PartitionMethod::hash;
  const std::uint64_t of_owners =
      XXH3_64bits_withSeed(owners.data(), owners.size(), static_cast<std::uint64_t>(method));
  return XXH3_64bits_withSeed(copied.data(), copied.size_bytes(), of_owners);
}

}  // namespace hopd::protocol
