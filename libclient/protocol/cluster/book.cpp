#include "libclient/protocol/cluster/book.h"

#include <fmt/format.h>
#include <hopd/error.h>
#include <xxhash.h>

#include <algorithm>

#include "libclient/protocol/text.h"

namespace hopd::protocol {

std::vector<std::uint32_t> balanced_range_ends(std::uint64_t num_nodes, std::uint32_t ranks) {
  std::vector<std::uint32_t> ends(ranks);
  for (std::uint64_t count = 1; count <= ranks; ++count) {
    const std::uint64_t end = num_nodes / ranks * count + std::min(num_nodes % ranks, count);
    ends[count - 1] = static_cast<std::uint32_t>(end);
  }
  return ends;
}

std::vector<std::uint8_t> owners_by(wire::PartitionMethod method, std::uint64_t num_nodes,
                                    std::uint32_t ranks) {
  std::vector<std::uint8_t> owners;
  owners.reserve(num_nodes);
  if (method == wire::PartitionMethod::range) {
    std::uint8_t rank = 0;
    for (const std::uint32_t end : balanced_range_ends(num_nodes, ranks)) {
      owners.resize(end, rank++);
    }
    return owners;
  }
  // Each run of `ranks` nodes is dealt out from a random start, so the counts are exactly even.
  for (std::uint64_t first = 0; first < num_nodes; first += ranks) {
    const std::uint64_t start = XXH3_64bits(&first, sizeof first) % ranks;
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(ranks, num_nodes - first); ++i) {
      owners.push_back(static_cast<std::uint8_t>((start + i) % ranks));
    }
  }
  return owners;
}

std::uint64_t layout_of(wire::PartitionMethod method, std::span<const std::uint8_t> owners,
                        std::span<const std::uint32_t> copied, std::uint32_t replicas) {
  if (method == wire::PartitionMethod::automatic) method = wire::PartitionMethod::hash;
  const std::uint64_t of_owners =
      XXH3_64bits_withSeed(owners.data(), owners.size(), static_cast<std::uint64_t>(method));
  return XXH3_64bits_withSeed(copied.data(), copied.size_bytes(), of_owners + replicas - 1);
}

void check_replicas(std::int64_t replicas, std::uint32_t ranks) {
  if (replicas >= 1 && (replicas <= ranks || ranks == 1)) return;
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("`replicas` is {}. Give a number from 1 to the count of ranks, {}."_marked,
                  replicas, ranks));
}

}  // namespace hopd::protocol
