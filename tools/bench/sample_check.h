#pragma once

#include <hopd/graph.h>

#include <span>

namespace hopd::bench {

// Throws std::runtime_error unless `batch` is a sample of the standard job for `seeds`: each row
// has its full count of distinct, real edges, and nodes are numbered by first occurrence. The
// graph must be in column order.
void check_sample(const Csc& graph, std::span<const std::int64_t> seeds, const Batch& batch);

}  // namespace hopd::bench
