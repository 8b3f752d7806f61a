// SciPy's sparse matrices, in a .npz. Failures throw Fault.
#pragma once

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/io/bundle.h"

namespace hopd::import {

struct SparseMatrix {
  std::uint64_t rows = 0;
  std::uint64_t columns = 0;
  EdgeFile entries;  // Each entry is an edge from its row to its column, in stored order.
};

// The names of the matrix's arrays start with `prefix`, such as "adj_".
bool has_sparse_matrix(const Bundle& npz, const std::string& prefix);
SparseMatrix read_sparse_matrix(const Bundle& npz, const std::string& prefix,
                                const LoadLimits& limits);

// Expands a sparse matrix to dense float32. If `rows` is given, the matrix must have that many.
AttributeFile read_dense_matrix(const Bundle& npz, const std::string& prefix,
                                std::optional<std::uint64_t> rows);

AttributeFile read_member(const Bundle& npz, const std::string& name);

}  // namespace hopd::import
