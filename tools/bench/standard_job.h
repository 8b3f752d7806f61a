// The standard job: a generated graph the size of ogbn-products, 1,024 seeds, fanouts 15,10,5.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hopd::bench {

inline constexpr std::int64_t kStandardNodes = 2'449'029;

struct JobShape {
  std::size_t seeds = 1024;
  std::vector<std::int64_t> fanouts{15, 10, 5};
};

// In-degrees are log-normal, with this mean of their logarithm: about 50 on average.
inline constexpr double kStandardLogDegree = 3.2;
inline constexpr double kLargeLogDegree = 1.959;  // A mean of 14.5, as in ogbn-papers100M.

// The edges are sorted by target.
struct GeneratedEdges {
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> targets;
};

// No in-degree is above 17,481. A node is drawn as a source in proportion to its in-degree, so hubs
// are hubs both ways.
GeneratedEdges generate_edges(std::int64_t num_nodes, double log_degree = kStandardLogDegree);

// The same edges in a random order.
GeneratedEdges shuffled(GeneratedEdges edges);

// Writes all sources and then all targets as raw int32, for the benchmarks in Python.
void save(const GeneratedEdges& edges, const std::string& path);

}  // namespace hopd::bench
