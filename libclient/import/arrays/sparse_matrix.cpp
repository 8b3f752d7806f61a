#include "libclient/import/arrays/sparse_matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "libclient/import/arrays/npy_array.h"
#include "libclient/import/arrays/npy_header.h"
#include "libclient/import/io/fault.h"

namespace hopd::import {
namespace {

// Past this a sparse matrix is not meant to be made dense.
constexpr std::uint64_t kMostDenseBytes = std::uint64_t{1} << 36;

std::string format_of(const Bundle& npz, const std::string& prefix) {
  if (!npz.has(prefix + "format.npy")) return npz.has(prefix + "indptr.npy") ? "csr" : "coo";
  return npz.read(prefix + "format.npy", [](Input& input) {
    read_npy_header(input);
    std::string text(input.peek(16).substr(0, 16));
    std::erase(text, '\0');
    return text;
  });
}

std::vector<std::uint32_t> read_ids(const Bundle& npz, const std::string& name,
                                    std::uint64_t bound) {
  return npz.read(name + ".npy",
                  [&](Input& input) { return ids_in(read_npy_array(input), bound); });
}

// Expands an indptr array into the row (CSR) or the column (CSC) of each entry.
std::vector<std::uint32_t> expand_pointers(const Bundle& npz, const std::string& name,
                                           std::uint64_t count, std::size_t entries) {
  const std::vector<std::int64_t> starts = integers_in(read_member(npz, name));
  if (starts.size() != count + 1 || starts.front() != 0 || !std::ranges::is_sorted(starts) ||
      static_cast<std::uint64_t>(starts.back()) != entries) {
    throw Fault(
        fmt::format("its {} does not match its shape and indices. Save the matrix again.", name));
  }
  std::vector<std::uint32_t> owners;
  owners.reserve(entries);
  for (std::uint32_t i = 0; i < count; ++i) owners.resize(starts[i + 1], i);
  return owners;
}

}  // namespace

AttributeFile read_member(const Bundle& npz, const std::string& name) {
  return npz.read(name + ".npy", [&](Input& input) { return read_npy_array(input, name); });
}

bool has_sparse_matrix(const Bundle& npz, const std::string& prefix) {
  return npz.has(prefix + "shape.npy") && npz.has(prefix + "data.npy");
}

SparseMatrix read_sparse_matrix(const Bundle& npz, const std::string& prefix,
                                const LoadLimits& limits) {
  if (!has_sparse_matrix(npz, prefix))
    throw Fault(
        "it holds no sparse matrix. Save one with scipy.sparse.save_npz, or an array with "
        "numpy.save.");
  const std::vector<std::uint32_t> shape = read_ids(npz, prefix + "shape", UINT32_MAX);
  const std::string format = format_of(npz, prefix);
  if (shape.size() != 2 || (format != "csr" && format != "csc" && format != "coo")) {
    throw Fault(fmt::format("its format is {}. Save a matrix of two dimensions, after tocsr().",
                            protocol::quote(format)));
  }
  check_node_count(std::ranges::max(shape), limits);
  SparseMatrix matrix{shape[0], shape[1]};
  auto& [relation, rows, columns, attrs, borrowed] = matrix.entries;
  if (format == "csr") {
    columns = read_ids(npz, prefix + "indices", matrix.columns);
    rows = expand_pointers(npz, prefix + "indptr", matrix.rows, columns.size());
  } else if (format == "csc") {
    rows = read_ids(npz, prefix + "indices", matrix.rows);
    columns = expand_pointers(npz, prefix + "indptr", matrix.columns, rows.size());
  } else if (npz.has(prefix + "coords.npy")) {
    const AttributeFile coords = read_member(npz, prefix + "coords");
    if (coords.info.shape.empty() || coords.info.shape[0] != 2)
      throw Fault("its coords are not two rows. Save it after tocsr().");
    rows = ids_in(rows_of(coords, std::array{0UL}), matrix.rows);
    columns = ids_in(rows_of(coords, std::array{1UL}), matrix.columns);
  } else {
    rows = read_ids(npz, prefix + "row", matrix.rows);
    columns = read_ids(npz, prefix + "col", matrix.columns);
  }
  if (rows.size() != columns.size())
    throw Fault("its rows and columns differ in number. Save the matrix again.");
  check_edge_count(rows.size(), limits);
  return matrix;
}

AttributeFile read_dense_matrix(const Bundle& npz, const std::string& prefix,
                                std::optional<std::uint64_t> rows) {
  const SparseMatrix matrix = read_sparse_matrix(npz, prefix, {});
  AttributeFile dense{
      {"",
       DType::float32,
       {static_cast<std::int64_t>(matrix.rows), static_cast<std::int64_t>(matrix.columns)}}};
  if (rows) check_rows(dense, *rows, "node");
  if (matrix.rows * matrix.columns >
      std::min(kMostDenseBytes, npz.limits().unpacked_bytes) / sizeof(float)) {
    throw Fault(
        fmt::format("as features, its {} by {} values would all be stored, which is too many. "
                    "Reduce its columns first.",
                    matrix.rows, matrix.columns));
  }
  const std::vector<double> values = reals_in(read_member(npz, prefix + "data"));
  if (values.size() != matrix.entries.sources.size())
    throw Fault("its values and indices differ in number. Save the matrix again.");
  dense.values.resize(matrix.rows * matrix.columns * sizeof(float));
  auto* const cells = reinterpret_cast<float*>(dense.values.data());
  for (std::size_t i = 0; i < values.size(); ++i) {
    cells[matrix.entries.sources[i] * matrix.columns + matrix.entries.targets[i]] +=
        static_cast<float>(values[i]);
  }
  return dense;
}

}  // namespace hopd::import
