#include "libclient/import/attribute_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "libclient/import/attribute_table.h"
#include "libclient/import/fields.h"
#include "libclient/import/npy_array.h"
#include "libclient/import/npy_header.h"
#include "libclient/import/sparse_matrix.h"
#include "libclient/import/unpack.h"

namespace hopd::import {
namespace {

AttributeTable by_position(AttributeFile array, const ColumnChoice& choice, const NodeFile& nodes) {
  if (!choice.values.empty())
    throw Fault("it is an array, and is read whole. Name columns only of a table.");
  if (!nodes.ids.empty()) {
    throw Fault(
        "an array gives rows by position, but the graph's ids were mapped. Give a table with the "
        "ids in its first column, or load with --ids keep.");
  }
  check_rows(array, nodes.num_nodes, "node");
  return {std::move(array), "an array, by node number"};
}

AttributeTable read_attribute(Input& input, AttributeKind kind, const ColumnChoice& choice,
                              const ReadOptions& options, const NodeFile& nodes) {
  if (Bundle::is_archive(input)) {
    const Bundle bundle(input);
    if (bundle.names().size() == 1) {
      return bundle.read(bundle.names()[0], [&](Input& member) {
        return read_attribute(member, kind, choice, options, nodes);
      });
    }
    return by_position(read_dense_matrix(bundle, "", nodes.num_nodes), choice, nodes);
  }
  if (input.peek(kNpyMagic.size()).starts_with(kNpyMagic))
    return by_position(read_npy_array(input), choice, nodes);
  decode(input, options.encoding);
  return read_attribute_table(input, kind, choice, nodes);
}

}  // namespace

std::vector<std::string> read_attribute_file(const std::string& path, AttributeKind kind,
                                             const ColumnChoice& choice, const ReadOptions& options,
                                             GraphFile& graph, NodeFile& nodes) try {
  Input input = open_unpacked(path, options.limits);
  AttributeTable table = read_attribute(input, kind, choice, options, nodes);
  AttributeInfo& info = table.file.info;
  info.name = std::array{"x", "y", "time", "values"}.at(static_cast<std::size_t>(kind));
  if (kind == AttributeKind::times) {
    if (!graph.time_attr.empty() && graph.times_are_dates != table.has_dates) {
      throw Fault("some times are dates, and some numbers. Write one kind.");
    }
    graph.time_attr = info.name;
    graph.times_are_dates = table.has_dates;
  }
  graph.notes.push_back(fmt::format("{}{}'{}' is {} [{}], from {}", nodes.type,
                                    nodes.type.empty() ? "" : ": ", info.name, name_of(info.dtype),
                                    fmt::join(info.shape, ", "), table.note));
  add_attribute(nodes.attrs, std::move(table.file));
  return table.columns;
} catch (const Fault& fault) {
  throw error_in(path, fault);
}

void keep_from_features(ColumnChoice& features, const std::vector<std::string>& columns,
                        bool is_same_table) {
  if (!is_same_table && !features.values.empty()) return;
  std::ranges::copy_if(columns, std::back_inserter(features.taken),
                       [&](const std::string& each) { return is_same_table || !is_integer(each); });
}

}  // namespace hopd::import
