// The standard job: a generated graph the size of ogbn-products, 1,024 seeds, fanouts 15,10,5.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace hopd::bench {

inline constexpr std::int64_t kStandardNodes = 2'449'029;
inline constexpr std::int64_t kBatchSeeds = 1024;
inline constexpr std::array<std::int64_t, 3> kFanouts{15, 10, 5};

// In column order.
struct GeneratedEdges {
  std::vector<std::int32_t> sources;
  std::vector<std::int32_t> targets;
};

// In-degrees are log-normal, about 50 on average and at most 17,481. A node is drawn as a source
// in proportion to its in-degree, so hubs are hubs both ways.
GeneratedEdges generate_edges(std::int64_t num_nodes);

// For the benchmarks in Python.
void save(const GeneratedEdges& edges, const std::string& path);

}  // namespace hopd::bench
