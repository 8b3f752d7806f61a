#include "libclient/import/attribute_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "libclient/import/edge_numbers.h"
#include "libclient/import/feature_column.h"
#include "libclient/import/node_rows.h"
#include "libclient/import/table_keys.h"

namespace hopd::import {
namespace {

// A table's rows, and the nodes that they name.
struct KeyedRows {
  NodeRows rows;
  TableKeys keys;
  std::size_t count = 0;

  KeyedRows(Input& input, AttributeKind kind, const ColumnChoice& choice, NodeNumbering& numbering)
      : rows(input, numbering.finder(), kind, choice),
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

AttributeTable read_features(KeyedRows& table, bool are_named) {
  std::vector<FeatureColumn> columns;
  for (const std::size_t column : table.values())
    columns.emplace_back(table.rows.label_of(column), are_named);
  DecimalMarks marks;
  table.for_each([&](NodeRows::Row cells) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      columns[i].add(cells[table.values()[i]], table.rows.line(), marks);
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

// Whole numbers, else numbers, else classes numbered in sorted order.
AttributeTable read_labels(KeyedRows& table) {
  std::map<std::string, std::vector<std::size_t>, std::less<>> rows_by_label;
  const std::size_t column = table.values().front();
  const std::string name = table.rows.label_of(column);
  DecimalMarks marks;
  table.for_each([&](NodeRows::Row cells) {
    const std::string_view label = marks.with_point(cells[column]);
    if (signed_number_in(label)) float_in(label, name);
    if (!label.empty()) rows_by_label[std::string(label)].push_back(table.count);
  });
  marks.check();
  const NodeLayout& layout = table.rows.layout();
  if (layout.header_may_be_row && rows_by_label.contains(layout.names[column])) {
    throw Fault(fmt::format(
        "{0} is a label too, so the first row could be a header or a node's. If it is a header, "
        "pass --label {0}; else write one above it.",
        name));
  }
  const auto is_truth = [](const auto& entry) {
    return truth_in(entry.first) || means_missing(entry.first);
  };
  if (std::ranges::all_of(rows_by_label, is_truth)) {
    for (const auto& [label, rows] : std::exchange(rows_by_label, {})) {
      if (const std::optional<bool> truth = truth_in(label))
        std::ranges::copy(rows, std::back_inserter(rows_by_label[*truth ? "1" : "0"]));
    }
  }
  const bool has_words = std::ranges::any_of(rows_by_label, [](const auto& entry) {
    return !signed_number_in(entry.first) && !means_missing(entry.first);
  });
  // Among words, "None" is likely a class.
  std::erase_if(rows_by_label, [&](const auto& entry) {
    return means_missing(entry.first) && (!has_words || entry.first != "None");
  });
  std::size_t labelled = 0;
  for (const auto& [label, rows] : rows_by_label) labelled += rows.size();
  if (labelled == 0) throw Fault("it labels no node. Name the labels' column with --label.");
  const bool all_whole = std::ranges::all_of(rows_by_label, [](const auto& entry) {
    return signed_number_in<std::int64_t>(entry.first).has_value();
  });
  const auto filled = [&](auto absent, auto value_of) {
    std::vector values(table.count, absent);
    for (const auto& [label, rows] : rows_by_label) {
      const auto value = static_cast<decltype(absent)>(value_of(label));
      for (const std::size_t row : rows) values[row] = value;
    }
    return values;
  };

  std::string note = table.description();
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
                        protocol::quote(rows_by_label.begin()->first));
  }
  return {.file = std::move(file), .note = note, .empty_rows = table.count - labelled};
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

AttributeTable read_attribute_table(Input& input, AttributeKind kind, const ColumnChoice& choice,
                                    const ReadOptions& options, NodeNumbering& numbering) {
  KeyedRows table(input, kind, choice, numbering);
  AttributeTable read;
  if (kind == AttributeKind::times) {
    read = read_times(table, options.date_format);
  } else if (kind == AttributeKind::labels && table.values().size() == 1) {
    read = read_labels(table);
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
