#include "libclient/import/nodes/attribute_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "libclient/import/arrays/npy_array.h"
#include "libclient/import/arrays/npy_header.h"
#include "libclient/import/arrays/sparse_matrix.h"
#include "libclient/import/formats/parts.h"
#include "libclient/import/io/unpack.h"
#include "libclient/import/nodes/node_frame.h"

namespace hopd::import {
namespace {

AttributeTable table_of(AttributeFile array, const ColumnChoice& choice, NodeNumbering& numbering) {
  if (!choice.values.empty())
    throw Fault("it is an array, and is read whole. Name columns only of a table.");
  numbering.expect_array();
  return {std::move(array), "an array, by node number"};
}

AttributeFile read_npy_parts(const std::vector<std::string>& files, const ReadOptions& options) {
  AttributeFile array;
  for (const std::string& file : files) {
    within(protocol::printable(file), [&] {
      Input input = open_unpacked(file, options.limits);
      append_rows(array, read_npy_array(input, {}, MayMap::yes));
    });
  }
  return array;
}

AttributeTable read_attribute(Input& input, const ColumnChoice& choice, const ReadOptions& options,
                              NodeNumbering& numbering) {
  AttributeFile array;
  if (Bundle::is_archive(input)) {
    const Bundle bundle(input);
    if (bundle.names().size() == 1) {
      return bundle.read(bundle.names()[0], [&](Input& member) {
        return read_attribute(member, choice, options, numbering);
      });
    }
    array = read_dense_matrix(bundle, "", std::nullopt);
  } else if (is_npy(input)) {
    array = read_npy_array(input, {}, MayMap::yes);
  } else {
    decode(input, options.encoding);
    return read_attribute_table(input, choice, options, numbering);
  }
  return table_of(std::move(array), choice, numbering);
}

AttributeTable read_files(const std::vector<std::string>& files, const ColumnChoice& choice,
                          const ReadOptions& options, NodeNumbering& numbering) {
  if (files.size() == 1) {
    Input input = open_unpacked(files[0], options.limits);
    return read_attribute(input, choice, options, numbering);
  }
  AttributeTable table;
  if (files[0].ends_with(".npy")) {
    table = table_of(read_npy_parts(files, options), choice, numbering);
  } else {
    Input input = open_parts(files, options);
    table = read_attribute_table(input, choice, options, numbering);
  }
  const Remarks parts = describe_parts(files);
  table.note += "; " + parts.notes.front();
  std::ranges::copy(parts.warnings, std::back_inserter(table.warnings));
  return table;
}

void check_array(const AttributeFile& array, const NodeFile& nodes) {
  // A caller's own array is checked as it is sent.
  if (nodes.ids.empty() && array.borrowed != nullptr) return;
  if (nodes.ids.empty()) return check_rows(array, nodes.num_nodes, "node");
  throw Fault(
      "an array gives rows by position, but the graph's ids were mapped. Give a table with the ids "
      "in its first column, or load with `ids keep`."_marked);
}

// Returns an attribute with a row for each node, filled with the value for a missing row.
AttributeFile without_rows(const AttributeTable& table, std::uint64_t num_nodes) {
  const AttributeInfo& info = table.file.info;
  const auto& [name, dtype, shape] = std::tie(info.name, info.dtype, info.shape);
  std::vector<std::int64_t> whole = shape;
  whole[0] = static_cast<std::int64_t>(num_nodes);
  const std::size_t bytes = table.file.values.size() / table.keys.size() * num_nodes;
  if (table.kind != AttributeKind::labels || table.file.has_dates)
    return {{name, dtype, whole}, std::vector<char>(bytes), table.file.has_dates};
  const std::size_t count = bytes / bytes_of(dtype);
  if (dtype == DType::float32)
    return AttributeFile::of(name, dtype, std::vector<float>(count, NAN), whole);
  if (dtype == DType::float64)
    return AttributeFile::of(name, dtype, std::vector<double>(count, NAN), whole);
  return {{name, dtype, whole}, std::vector<char>(bytes, -1)};  // -1, or a half float's NaN.
}

[[noreturn]] void refuse_missing_rows(const AttributeTable& table, const NodeNumbering& finished,
                                      std::uint64_t missing) {
  const NodeFile& nodes = finished.nodes();
  std::vector<bool> is_served(nodes.num_nodes);
  for (const std::uint32_t key : table.keys) is_served[finished.number_of(key)] = true;
  for (const std::uint32_t hole : nodes.holes) is_served[hole] = true;
  const auto node = std::ranges::find(is_served, false) - is_served.begin();
  throw Fault(fmt::format(
      "{} node(s) have no row, among them {}. Give {} for every node. If the ids are in another "
      "column, name it with `node-id`."_marked,
      missing, protocol::quote(nodes.ids.empty() ? std::to_string(node) : nodes.ids[node]),
      table.kind == AttributeKind::times ? "a time" : "features"));
}

void place_rows(AttributeTable& table, const NodeNumbering& finished) {
  const NodeFile& nodes = finished.nodes();
  const std::uint64_t missing = nodes.num_nodes - nodes.holes.size() - table.keys.size();
  if (table.kind != AttributeKind::labels || table.file.has_dates) {
    if (missing > 0) refuse_missing_rows(table, finished, missing);
  } else if (const std::uint64_t unlabelled = missing + table.empty_rows) {
    table.note += fmt::format("; {} node(s) without a label get {}", unlabelled,
                              table.file.info.dtype < DType::float16 ? "-1" : "nan");
  }
  const std::string_view type = name_of(table.file.info.dtype);
  if (table.kind == AttributeKind::labels && table.keys.size() < nodes.num_nodes &&
      (type.starts_with('u') || type == "bool")) {
    table.file =
        AttributeFile::of("", DType::int64, integers_in(table.file), table.file.info.shape);
  }
  AttributeFile placed = without_rows(table, nodes.num_nodes);
  const std::size_t width = table.file.values.size() / table.keys.size();
  for (std::size_t row = 0; row < table.keys.size(); ++row) {
    std::copy_n(&table.file.values[row * width], width,
                &placed.values[finished.number_of(table.keys[row]) * width]);
  }
  table.file = std::move(placed);
}

}  // namespace

AttributeTable read_attribute_file(const Source& source, const ColumnChoice& choice,
                                   const ReadOptions& options, NodeNumbering& numbering) try {
  const std::shared_ptr<const Frame> frame = frame_of(source, options);
  AttributeTable table = frame ? read_attribute_frame(*frame, choice, options, numbering)
                               : read_files(part_files(source.paths), choice, options, numbering);
  table.kind = choice.kind;
  table.path = source.label();
  return table;
} catch (const Fault& fault) {
  throw error_in(source.label(), fault);
}

AttributeFile by_node(AttributeTable table, const std::string& name, const NodeNumbering& finished,
                      Remarks& remarks) try {
  const NodeFile& nodes = finished.nodes();
  table.keys.empty() ? check_array(table.file, nodes) : place_rows(table, finished);
  AttributeInfo& info = table.file.info;
  info.name = name;
  Remarks own{{fmt::format("{} is {} [{}], from {}", protocol::quote(name), name_of(info.dtype),
                           fmt::join(info.shape, ", "), table.note)}};
  own.add({{}, table.warnings}, "for " + protocol::quote(name));
  remarks.add(own, protocol::printable(nodes.type));
  return std::move(table.file);
} catch (const Fault& fault) {
  throw error_in(table.path, fault);
}

}  // namespace hopd::import
