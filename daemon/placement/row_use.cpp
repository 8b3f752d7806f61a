#include "daemon/placement/row_use.h"

#include <bit>
#include <numeric>

#include "daemon/device/parallel.h"
#include "daemon/graph/views.h"
#include "kernels/hotness.h"

namespace hopd::daemon {
namespace {

// A typical sample. The daemon does not know how a graph will be trained on until it is.
constexpr float kUsualSeeds = 1024;
constexpr std::array<std::uint32_t, 3> kUsualFanouts{15, 10, 5};

// Floats that are not negative sort as their bits do. Heats within a grade differ by under 1%.
constexpr std::size_t kGrades = 1 << 15;
std::uint32_t grade_of(float heat) { return std::bit_cast<std::uint32_t>(heat) >> 16; }

}  // namespace

// A part cannot follow a sample's hops, and a typed graph does not know its seeds' type. In both
// cases the guess goes by a node's stored out-edges.
Heat guess_heat(const GraphArrays& arrays, const kernels::GraphView& graph, std::uint32_t type) {
  const float chance = std::min(kUsualSeeds / static_cast<float>(graph.num_nodes()), 1.0F);
  Heat heat =
      graph.is_part || !graph.is_plain()
          ? edges_from_each(arrays, graph, type)
          : kernels::hotness_on_cpu(graph.relations[0].csc, std::vector(graph.num_nodes(), chance),
                                    kUsualFanouts, background_threads());
  constexpr double kMeanHeat = 0.01;
  constexpr float kLeastHeat = 1e-9F;
  const double total = std::accumulate(heat.begin(), heat.end(), 0.0);
  const double scale = total > 0 ? kMeanHeat * static_cast<double>(heat.size()) / total : 0;
  for (float& each : heat) each = static_cast<float>(each * scale) + kLeastHeat;
  return heat;
}

void add_reads(Heat& heat, std::span<const kernels::ReadCount> reads, std::uint64_t cached) {
  constexpr double kPlentyARow = 64;
  heat.resize(reads.size());
  const bool fades =
      std::accumulate(heat.begin(), heat.end(), 0.0) > kPlentyARow * static_cast<double>(cached);
  for (std::size_t row = 0; row < heat.size(); ++row)
    heat[row] = heat[row] * (fades ? 0.5F : 1) + static_cast<float>(reads[row]);
}

std::vector<std::vector<kernels::HeldWord>> hottest_rows(std::span<const HeatedRows> attributes,
                                                         std::uint64_t room) {
  std::vector<std::uint64_t> bytes_by_grade(kGrades);
  for (const HeatedRows& rows : attributes) {
    for (const float heat : rows.heat) bytes_by_grade[grade_of(heat)] += rows.row_bytes;
  }
  // Every row above this grade fits, and the first few of the grade itself.
  std::uint32_t last = kGrades - 1;
  for (; last > 1 && bytes_by_grade[last] <= room; --last) room -= bytes_by_grade[last];

  std::vector<std::vector<kernels::HeldWord>> indices;
  for (const HeatedRows& rows : attributes) {
    auto& index = indices.emplace_back(kernels::divide_up<std::size_t>(rows.heat.size(), 32));
    for (std::uint32_t row = 0, marked = 0; row < rows.heat.size(); ++row) {
      if (row % 32 == 0) index[row / 32].marked_before = marked;
      const std::uint32_t grade = grade_of(rows.heat[row]);
      if (grade < last || (grade == last && rows.row_bytes > room)) continue;
      if (grade == last) room -= rows.row_bytes;
      index[row / 32].bits |= 1U << (row % 32);
      ++marked;
    }
  }
  return indices;
}

std::uint32_t count_marked(std::span<const kernels::HeldWord> index) {
  return index.empty() ? 0 : index.back().marked_before + kernels::count_bits(index.back().bits);
}

double heat_of(std::span<const float> heat, std::span<const kernels::HeldWord> index) {
  double total = 0;
  for (std::size_t word = 0; word < index.size(); ++word) {
    for (std::uint32_t bits = index[word].bits; bits != 0; bits &= bits - 1)
      total += heat[word * 32 + std::countr_zero(bits)];
  }
  return total;
}

}  // namespace hopd::daemon
