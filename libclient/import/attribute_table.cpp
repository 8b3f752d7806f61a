#include "libclient/import/attribute_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "libclient/import/edge_numbers.h"
#include "libclient/import/feature_column.h"
#include "libclient/import/node_rows.h"
#include "libclient/import/npy_array.h"

namespace hopd::import {
namespace {

AttributeTable read_features(NodeRows& rows, std::int64_t num_nodes, bool are_named) {
  std::vector<FeatureColumn> columns;
  for (const std::size_t column : rows.columns().values)
    columns.emplace_back(column_label(rows.names(), column), are_named);
  std::vector<std::uint32_t> nodes;
  DecimalMarks marks;
  rows.for_each([&](std::uint32_t node, NodeRows::Cells cells) {
    nodes.push_back(node);
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i].add(cells[rows.columns().values[i]], rows.line(), marks);
  });
  marks.check();

  std::vector<std::size_t> unused;
  std::size_t width = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].width() == 0) unused.push_back(rows.columns().values[i]);
    width += columns[i].width();
  }
  if (width == 0) throw Fault("no column but the ids holds a number. Give features as numbers.");
  rows.check_complete("features");
  AttributeTable table{{{"", DType::float32, {num_nodes, static_cast<std::int64_t>(width)}},
                        std::vector<char>(nodes.size() * width * sizeof(float))},
                       rows.description()};
  for (std::size_t row = 0; row < nodes.size(); ++row) {
    char* to = &table.file.values[nodes[row] * width * sizeof(float)];
    for (const FeatureColumn& column : columns) to = column.write(row, to);
  }
  if (const auto& others = rows.columns().left_out; !others.empty())
    table.note += "; left out, as no features: column " + column_labels(rows.names(), others);
  if (!unused.empty())
    table.note += "; left out, as no numbers: column " + column_labels(rows.names(), unused);
  return table;
}

std::string with_column(const NodeRows& rows) {
  return rows.description() + ", and column " + column_labels(rows.names(), rows.columns().values);
}

// Whole numbers, else numbers, else classes numbered in sorted order.
AttributeTable read_labels(NodeRows& rows, std::int64_t num_nodes) {
  std::map<std::string, std::vector<std::uint32_t>, std::less<>> nodes_by_label;
  const std::size_t column = rows.columns().values.front();
  DecimalMarks marks;
  rows.for_each([&](std::uint32_t node, NodeRows::Cells cells) {
    const std::string_view label = marks.with_point(cells[column]);
    if (signed_number_in(label)) float_in(label, column_label(rows.names(), column));
    if (!label.empty()) nodes_by_label[std::string(label)].push_back(node);
  });
  marks.check();
  const auto is_truth = [](const auto& entry) {
    return truth_in(entry.first) || means_missing(entry.first);
  };
  if (std::ranges::all_of(nodes_by_label, is_truth)) {
    for (const auto& [label, nodes] : std::exchange(nodes_by_label, {})) {
      if (const std::optional<bool> truth = truth_in(label))
        std::ranges::copy(nodes, std::back_inserter(nodes_by_label[*truth ? "1" : "0"]));
    }
  }
  const bool has_words = std::ranges::any_of(nodes_by_label, [](const auto& entry) {
    return !signed_number_in(entry.first) && !means_missing(entry.first);
  });
  // Among words, "None" is likely a class.
  std::erase_if(nodes_by_label, [&](const auto& entry) {
    return means_missing(entry.first) && (!has_words || entry.first != "None");
  });
  std::int64_t labelled = 0;
  for (const auto& [label, nodes] : nodes_by_label) labelled += std::ssize(nodes);
  if (labelled == 0) throw Fault("it labels no node. Name the labels' column with --label.");
  const bool all_whole = std::ranges::all_of(nodes_by_label, [](const auto& entry) {
    return signed_number_in<std::int64_t>(entry.first).has_value();
  });
  const auto filled = [&](auto absent, auto value_of) {
    std::vector values(num_nodes, absent);
    for (const auto& [label, nodes] : nodes_by_label) {
      const auto value = static_cast<decltype(absent)>(value_of(label));
      for (const std::uint32_t node : nodes) values[node] = value;
    }
    return values;
  };

  std::string note = with_column(rows);
  AttributeFile file;
  if (all_whole) {
    const auto value_of = [](auto& label) {
      return signed_number_in<std::int64_t>(label).value_or(0);
    };
    file = AttributeFile::of("", DType::int64, filled(std::int64_t{-1}, value_of));
  } else if (!has_words) {
    const auto value_of = [](auto& label) { return signed_number_in(label).value_or(0); };
    file = AttributeFile::of("", DType::float32, filled(NAN, value_of));
  } else {
    std::int64_t next = 0;
    file = AttributeFile::of("", DType::int64,
                             filled(std::int64_t{-1}, [&](auto&) { return next++; }));
    note += fmt::format(": {} classes in sorted order, from {} as 0", next,
                        protocol::quote(nodes_by_label.begin()->first));
  }
  if (labelled < num_nodes) {
    note += fmt::format("; {} node(s) without a label get {}", num_nodes - labelled,
                        file.info.dtype == DType::int64 ? "-1" : "nan");
  }
  return {file, note};
}

AttributeTable read_times(NodeRows& rows, std::int64_t num_nodes) {
  TimeList times;
  DecimalMarks marks;
  std::vector<std::uint64_t> row_of_node(num_nodes);
  std::uint64_t count = 0;
  rows.for_each([&](std::uint32_t node, NodeRows::Cells cells) {
    times.add(marks.with_point(cells[rows.columns().values.front()]));
    row_of_node[node] = count++;
  });
  marks.check();
  rows.check_complete("a time");
  return {rows_of(times.attribute(""), row_of_node), with_column(rows), times.has_dates()};
}

}  // namespace

AttributeTable read_attribute_table(Input& input, AttributeKind kind, const ColumnChoice& choice,
                                    const NodeFile& graph) {
  NodeRows rows(input, graph, kind, choice);
  const auto num_nodes = static_cast<std::int64_t>(graph.num_nodes);
  const std::vector<std::size_t>& columns = rows.columns().values;
  AttributeTable table;
  if (kind == AttributeKind::times) {
    table = read_times(rows, num_nodes);
  } else if (kind == AttributeKind::labels && columns.size() == 1) {
    table = read_labels(rows, num_nodes);
  } else {
    table = read_features(rows, num_nodes, !choice.values.empty());
  }
  for (const std::size_t column : columns) {
    const bool has_name = !rows.names().empty() && !rows.names()[column].empty();
    table.columns.push_back(has_name ? rows.names()[column] : std::to_string(column + 1));
  }
  return table;
}

}  // namespace hopd::import
