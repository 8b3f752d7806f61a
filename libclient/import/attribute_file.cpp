#include "libclient/import/attribute_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "libclient/import/attribute_table.h"
#include "libclient/import/npy_header.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

DType dtype_of(const NpyHeader& header) {
  const std::map<char, std::string> kinds{{'i', "int"}, {'u', "uint"}, {'f', "float"}};
  const std::string name =
      kinds.contains(header.kind) ? kinds.at(header.kind) + std::to_string(8 * header.width) : "";
  if (const auto dtype =
          protocol::dtype_named(header.kind == 'b' && header.width == 1 ? "bool" : name)) {
    return *dtype;
  }
  throw Fault(fmt::format("the array's type is {}. Save it after astype('float32') or the like.",
                          header.type));
}

// Walks the row-major order, keeping track of each element's place in the column-major one.
std::vector<char> in_row_order(const std::vector<char>& values, const NpyHeader& header) {
  std::vector<char> turned(values.size());
  std::vector<std::uint64_t> strides{header.width};
  for (const std::uint64_t length : header.shape) strides.push_back(strides.back() * length);
  std::vector<std::uint64_t> index(header.shape.size());
  std::uint64_t from = 0;
  for (std::size_t to = 0; to < turned.size(); to += header.width) {
    std::copy_n(&values[from], header.width, &turned[to]);
    for (std::size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
      from += strides[axis];
      if (++index[axis] < header.shape[axis]) break;
      from -= strides[axis + 1];
    }
  }
  return turned;
}

AttributeFile read_array(Input& input, const std::string& name, const EdgeFile& graph) {
  const NpyHeader header = read_npy_header(input);
  AttributeFile file{.info = {name, dtype_of(header), {header.shape.begin(), header.shape.end()}}};
  if (!graph.ids.empty()) {
    throw Fault(
        "an array gives rows by position, but the graph's ids were mapped. Give a table with the "
        "ids in its first column, or load with --ids keep.");
  }
  if (header.shape.empty() || header.shape[0] != graph.num_nodes) {
    throw Fault(
        fmt::format("the array's shape is [{}], but the graph has {} nodes. Give a row for "
                    "each; if the last nodes have no edges, give --num-nodes.",
                    fmt::join(header.shape, ", "), graph.num_nodes));
  }
  const std::uint64_t bytes =
      graph.num_nodes * protocol::checked_row_bytes(name, name_of(file.info.dtype), header.shape);
  // Grown as values arrive: the header's size may be a lie.
  while (file.values.size() < bytes) {
    const std::string_view some =
        take(input, std::min<std::uint64_t>(bytes - file.values.size(), 1 << 16));
    file.values.insert(file.values.end(), some.begin(), some.end());
  }
  if (!input.peek(1).empty()) throw Fault("more follows the array. Save one array in the file.");
  for (std::size_t at = 0; header.big_endian && at < bytes; at += header.width) {
    std::ranges::reverse(std::span(file.values).subspan(at, header.width));
  }
  if (header.fortran_order) file.values = in_row_order(file.values, header);
  file.note = "an array, by node number";
  return file;
}

}  // namespace

AttributeFile read_attribute_file(const std::string& path, AttributeKind kind,
                                  const EdgeFile& graph) {
  const std::string name = kind == AttributeKind::features ? "x" : "y";
  try {
    Input input(path, nullptr);
    AttributeFile file = input.peek(kNpyMagic.size()).starts_with(kNpyMagic)
                             ? read_array(input, name, graph)
                             : read_attribute_table(input, kind, graph);
    file.info.name = name;
    file.note = fmt::format("'{}' is {} [{}], from {}", name, name_of(file.info.dtype),
                            fmt::join(file.info.shape, ", "), file.note);
    return file;
  } catch (const Fault& fault) {
    throw error_in(path, fault);
  }
}

}  // namespace hopd::import
