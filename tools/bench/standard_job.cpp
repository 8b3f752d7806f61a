#include "tools/bench/standard_job.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <span>
#include <stdexcept>

#include "kernels/rules/random.h"

namespace hopd::bench {

GeneratedEdges generate_edges(std::int64_t num_nodes) {
  constexpr long kMaxDegree = 17'481;
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> log_normal(3.2, 1.2);
  std::vector<std::int32_t> degrees(num_nodes);
  std::size_t num_edges = 0;
  for (std::int32_t& degree : degrees) {
    degree = static_cast<std::int32_t>(std::min(kMaxDegree, std::lround(log_normal(random))));
    num_edges += degree;
  }

  GeneratedEdges edges;
  edges.targets.reserve(num_edges);
  for (std::int32_t node = 0; node < num_nodes; ++node) {
    edges.targets.insert(edges.targets.end(), degrees[node], node);
  }
  edges.sources.resize(num_edges);
  for (std::size_t edge = 0; edge < num_edges; ++edge) {
    edges.sources[edge] = edges.targets[kernels::random_bits(1, edge) % num_edges];
  }
  return edges;
}

void save(const GeneratedEdges& edges, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  for (const auto* ends : {&edges.sources, &edges.targets}) {
    const auto bytes = std::as_bytes(std::span(*ends));
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path + ". Check its folder.");
}

}  // namespace hopd::bench
