#include "libclient/import/nodes/attribute_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "libclient/import/graph/edge_numbers.h"
#include "libclient/import/graph/table_keys.h"
#include "libclient/import/nodes/feature_column.h"
#include "libclient/import/nodes/label_column.h"
#include "libclient/import/nodes/node_rows.h"

namespace hopd::import {
namespace {

// A table's rows, and the nodes that they name.
struct KeyedRows {
  NodeRows rows;
  TableKeys keys;
  std::size_t count = 0;

  KeyedRows(Input& input, const ColumnChoice& choice, NodeNumbering& numbering)
      : rows(input, numbering.finder(), choice),
        keys(numbering, rows.label_of(rows.columns().id)) {}

  const std::vector<std::size_t>& values() const { return rows.columns().values; }

  void for_each(const std::function<void(NodeRows::Row)>& take) {
    rows.for_each([&](NodeRows::Row cells) {
      keys.add(cells[rows.columns().id]);
      take(cells);
      ++count;
    });
  }

  std::string labels_of(const std::vector<std::size_t>& columns) const {
    return column_labels(rows.layout().names, columns);
  }
  std::string description() const {
    return rows.description() + ", and column " + labels_of(values());
  }
};

// `see` is called with each row's first value.
AttributeTable read_features(KeyedRows& table, bool are_named,
                             const std::function<void(std::string_view)>& see = {}) {
  std::vector<FeatureColumn> columns;
  for (const std::size_t column : table.values())
    columns.emplace_back(table.rows.label_of(column), are_named);
  DecimalMarks marks;
  table.for_each([&](NodeRows::Row cells) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i].add(cells[table.values()[i]], table.rows.line(), marks);
    if (see) see(cells[table.values().front()]);
  });
  marks.check();
  if (std::ranges::none_of(columns, &FeatureColumn::shows_decimal_comma))
    std::ranges::for_each(columns, &FeatureColumn::refuse_pairs_of_bits);

  std::vector<std::size_t> used;
  std::vector<std::size_t> unused;
  std::size_t width = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    (columns[i].width() > 0 ? used : unused).push_back(table.values()[i]);
    width += columns[i].width();
  }
  if (width == 0) throw Fault("no column but the ids holds a number. Give features as numbers.");
  AttributeTable read{{{"",
                        DType::float32,
                        {static_cast<std::int64_t>(table.count), static_cast<std::int64_t>(width)}},
                       std::vector<char>(table.count * width * sizeof(float))},
                      table.rows.description() + ", and column " + table.labels_of(used)};
  char* to = read.file.values.data();
  for (std::size_t row = 0; row < table.count; ++row) {
    for (const FeatureColumn& column : columns) to = column.write(row, to);
  }
  if (!unused.empty())
    read.warnings.push_back("left out, as no numbers: column " + table.labels_of(unused));
  return read;
}

AttributeTable read_labels(KeyedRows& table) {
  const std::size_t column = table.values().front();
  LabelColumn labels(table.rows.label_of(column));
  table.for_each([&](NodeRows::Row cells) { labels.add(cells[column]); });
  const NodeLayout& layout = table.rows.layout();
  if (layout.header_may_be_row && labels.has(layout.names[column])) {
    throw Fault(
        fmt::format("{} is a label too, so the first row could be a header or a node's. If it is a "
                    "header, pass `node-id` {}; else write one above it."_marked,
                    table.rows.label_of(column), table.rows.label_of(table.rows.columns().id)));
  }
  AttributeTable read = std::move(labels).take();
  read.note.insert(0, table.description());
  return read;
}

// Truth values or whole numbers keep their type, as in a data frame.
AttributeTable read_one_column(KeyedRows& table) {
  std::vector<std::uint8_t> truths;
  std::vector<std::int64_t> wholes;
  AttributeTable read = read_features(table, true, [&](std::string_view cell) {
    if (const std::optional<bool> truth = truth_in(cell)) truths.push_back(*truth ? 1 : 0);
    if (const auto whole = signed_number_in<std::int64_t>(cell)) wholes.push_back(*whole);
  });
  if (truths.size() == table.count) read.file = AttributeFile::of("", DType::boolean, truths);
  if (wholes.size() == table.count) read.file = AttributeFile::of("", DType::int64, wholes);
  if (read.file.info.shape.size() == 2 && read.file.info.shape[1] == 1)
    read.file.info.shape.pop_back();
  return read;
}

AttributeTable read_times(KeyedRows& table, const std::string& date_format) {
  TimeList times(date_format);
  DecimalMarks marks;
  table.for_each(
      [&](NodeRows::Row cells) { times.add(marks.with_point(cells[table.values().front()])); });
  marks.check();
  const std::string note = table.description() + (times.has_dates() ? "; " + times.note() : "");
  return {std::move(times).attribute(""), note};
}

}  // namespace

AttributeTable read_attribute_table(Input& input, const ColumnChoice& choice,
                                    const ReadOptions& options, NodeNumbering& numbering) {
  KeyedRows table(input, choice, numbering);
  const bool is_one_column = table.values().size() == 1;
  AttributeTable read;
  if (choice.kind == AttributeKind::times) {
    read = read_times(table, options.date_format);
  } else if (choice.kind == AttributeKind::labels && is_one_column && !table.rows.has_vectors()) {
    read = read_labels(table);
  } else if (choice.kind == AttributeKind::other && is_one_column) {
    read = read_one_column(table);
  } else {
    read = read_features(table, !choice.values.empty());
  }
  read.keys = std::move(table.keys).take();
  const Cells& names = table.rows.layout().names;
  for (const std::size_t column : table.values()) {
    const bool has_name = !names.empty() && !names[column].empty();
    read.columns.push_back(has_name ? names[column] : std::to_string(column + 1));
  }
  if (choice.shares_table) return read;
  std::ranges::move(table.rows.warnings(), std::back_inserter(read.warnings));
  if (const auto& others = table.rows.columns().left_out; !others.empty())
    read.warnings.push_back("left out: column " + table.labels_of(others));
  return read;
}

}  // namespace hopd::import
