// The JSON reports on a daemon and its graphs, which hopctl and the Python package share.
#pragma once

#include <hopd/info.h>
#include <nlohmann/json.hpp>

namespace hopd::report {

using Json = nlohmann::ordered_json;

Json to_json(const GraphInfo& info);
Json to_json(const Status& status);

// All of a graph's attributes. In a typed graph each name starts with its owner's and a dot.
std::vector<std::pair<std::string, AttributeInfo>> attributes_of(const GraphInfo& graph);

// The share of the reads that found their row on a GPU, and of the rows that were then fetched that
// came from host memory. There is none until such a read has been counted.
std::optional<double> gpu_hit_rate(const Tiers& tiers);
std::optional<double> host_hit_rate(const Tiers& tiers);

std::string version_text(const GraphInfo& graph);
std::uint64_t cut_edges(const GraphInfo& graph);
std::size_t peers_up(const ClusterStatus& cluster);

// The largest part's count divided by the mean count, so 1 is a perfect balance.
double balance_of(const GraphInfo& graph, std::int64_t Part::* count);

inline double share_of(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace hopd::report
