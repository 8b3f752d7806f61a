#include "tools/bench/standard_job.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <span>
#include <stdexcept>

#include "kernels/cpu/thread_pool.h"
#include "kernels/rules/random.h"

namespace hopd::bench {
namespace {

template <class Visit>
void for_each_index(std::size_t count, Visit visit) {
  constexpr std::size_t kPieces = 256;
  kernels::ThreadPool(std::thread::hardware_concurrency())
      .for_each(kPieces, [&](std::size_t piece) {
        for (std::size_t i = count * piece / kPieces; i < count * (piece + 1) / kPieces; ++i)
          visit(i);
      });
}

}  // namespace

GeneratedEdges generate_edges(std::int64_t num_nodes, double log_degree) {
  constexpr long kMaxDegree = 17'481;
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> log_normal(log_degree, 1.2);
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
  for_each_index(num_edges, [&](std::size_t edge) {
    edges.sources[edge] = edges.targets[kernels::random_bits(1, edge) % num_edges];
  });
  return edges;
}

GeneratedEdges shuffled(GeneratedEdges edges) {
  for (auto* ends : {&edges.sources, &edges.targets})
    std::ranges::shuffle(*ends, std::mt19937_64(1));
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
