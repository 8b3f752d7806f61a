#include "libclient/partition/topology.h"

#include <algorithm>

#include "libclient/src/upload/repeated_edges.h"

namespace hopd::partition {

Topology::Topology(const import::EdgeFile& file, std::uint64_t num_nodes,
                   const LoadOptions& options)
    : degrees_(num_nodes), edges_{file.sources, file.targets, degrees_, options.undirected} {
  if (options.coalesce) {
    const std::vector<bool> repeats = detail::repeated_edges(options.undirected, [&](auto visit) {
      for (std::size_t i = 0; i < file.sources.size(); ++i) visit(file.sources[i], file.targets[i]);
    });
    for (std::size_t i = 0; i < repeats.size(); ++i) {
      if (repeats[i]) continue;
      kept_sources_.push_back(file.sources[i]);
      kept_targets_.push_back(file.targets[i]);
    }
    edges_.sources = kept_sources_;
    edges_.targets = kept_targets_;
  }
  for (std::size_t i = 0; i < edges_.sources.size(); ++i) {
    const bool both_ways = options.undirected && edges_.sources[i] != edges_.targets[i];
    ++degrees_[edges_.targets[i]];
    if (both_ways) ++degrees_[edges_.sources[i]];
    num_edges_ += both_ways ? 2 : 1;
  }
  stores_ids_ = options.undirected || edges_.sources.size() != file.sources.size() ||
                !std::ranges::is_sorted(file.targets);
}

// A column takes an offset, a node, each edge's source, and either each edge's id or only one id.
std::uint64_t Topology::column_bytes(std::uint32_t node) const {
  const std::uint64_t edges = degrees_[node];
  return 8 + 4 + 4 * edges + 8 * (stores_ids_ ? edges : 1);
}

}  // namespace hopd::partition
