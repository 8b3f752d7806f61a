#pragma once

#include <hopd/graph.h>

#include <span>

namespace hopd::bench {

// Throws std::runtime_error unless `batch` is a sample for `seeds`: each target has its full count
// of distinct, real edges, and nodes are numbered by first occurrence.
void check_sample(const Csc& graph, std::span<const std::int64_t> seeds,
                  std::span<const std::int64_t> fanouts, const Batch& batch);

}  // namespace hopd::bench
