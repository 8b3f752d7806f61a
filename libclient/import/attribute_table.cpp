#include "libclient/import/attribute_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "libclient/import/edge_numbers.h"
#include "libclient/import/end_names.h"
#include "libclient/import/fields.h"
#include "libclient/import/line_reader.h"
#include "libclient/import/node_files.h"
#include "libclient/import/npy_array.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

using Fields = std::span<const std::string_view>;

float float_from(std::string_view text, std::size_t column) {
  const std::optional<double> value = signed_number_in(text);
  if (value && (!std::isfinite(*value) || std::abs(*value) <= std::numeric_limits<float>::max())) {
    return static_cast<float>(*value);
  }
  throw Fault(fmt::format("column {} holds {}, which is no float32. Write a number, or nan.",
                          column, protocol::quote(text)));
}

bool has_unquoted(std::string_view line, char wanted) {
  bool quoted = false;
  return std::ranges::any_of(line, [&](char c) {
    quoted ^= c == '"';
    return c == wanted && !quoted;
  });
}

// As when a data frame is saved with its index.
bool has_ids_second(Fields header) {
  constexpr std::array<std::string_view, 3> kIdNames{"id", "node", "vertex"};
  return header.size() > 2 && is_row_label(header[0]) &&
         std::ranges::count(kIdNames, plain_name(header[1])) > 0;
}

// The table's rows, each with its node.
class Rows {
 public:
  Rows(Input& input, const NodeFile& graph)
      : lines_(input), graph_(graph), nodes_(graph), seen_(graph.num_nodes) {}

  // Calls take(node, the fields after the id). Returns how the table was understood.
  template <class Take>
  std::string for_each(Take take) try {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (line->find_first_not_of(",;\t ") == std::string_view::npos || is_comment(*line)) continue;
      const bool first = columns_ == 0;
      const Fields fields = split(*line).subspan(id_column_);
      const std::optional<std::uint32_t> node = nodes_.find(fields[0]);
      if (!node && first && !signed_number_in(fields[0])) {
        header_ = true;
        id_column_ = has_ids_second(fields) ? 1 : 0;
        continue;
      }
      if (!node) refuse_id(fields[0]);
      if (seen_[*node]) {
        throw Fault(
            fmt::format("node {} has a row already. Remove one.", protocol::quote(fields[0])));
      }
      seen_[*node] = true;
      take(*node, with_points(fields.subspan(1)));
    }
    marks_.check();
    return fmt::format("a table {} a header, by the ids in column {}", header_ ? "with" : "without",
                       id_column_ + 1);
  } catch (Fault& fault) {
    fault.where = fmt::format("line {}", lines_.number());
    throw;
  }

  // From 1, of one of the fields after the id.
  std::size_t column_of(std::size_t field) const { return id_column_ + field + 2; }

  std::size_t missing() const { return std::ranges::count(seen_, false); }

  std::string first_missing() const {
    const auto node = std::ranges::find(seen_, false) - seen_.begin();
    return protocol::quote(graph_.ids.empty() ? std::to_string(node) : graph_.ids[node]);
  }

 private:
  // A mapped id may start with '#' too.
  bool is_comment(std::string_view line) const {
    return line.starts_with('#') && !nodes_.find(line.substr(0, line.find_first_of("\t,;| ")));
  }

  Fields split(std::string_view line) {
    for (const char separator : {'\t', ';', ',', '|', kBlanks}) {
      if (columns_ == 0 && has_unquoted(line, separator)) {
        separator_ = separator;
        columns_ = splitter_.split(line, separator).size();
      }
    }
    if (columns_ < 2) throw Fault("there is one column. Give each node's id, and then its values.");
    const Fields fields = splitter_.split(line, separator_);
    if (fields.size() == columns_) return fields;
    throw Fault(
        fmt::format("there are {} columns, but the first row has {}. Give every row as many.",
                    fields.size(), columns_));
  }

  Fields with_points(Fields fields) {
    texts_.resize(fields.size());
    views_.resize(fields.size());
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string_view text = marks_.with_point(fields[i]);
      views_[i] = text.data() == fields[i].data() ? text : std::string_view(texts_[i] = text);
    }
    return views_;
  }

  [[noreturn]] static void refuse_id(std::string_view id) {
    throw Fault(
        fmt::format("the graph has no node {}. Put the edge list's ids in the first column; "
                    "for nodes without edges, load with --ids keep and --num-nodes.",
                    protocol::quote(id)));
  }

  LineReader lines_;
  const NodeFile& graph_;
  NodeFinder nodes_;
  FieldSplitter splitter_;
  DecimalMarks marks_;
  std::vector<std::string> texts_;
  std::vector<std::string_view> views_;
  std::vector<bool> seen_;
  char separator_ = kBlanks;
  std::size_t columns_ = 0;
  std::size_t id_column_ = 0;
  bool header_ = false;
};

// The first row tells which columns are words, such as a name or a class. Those are left out.
AttributeTable read_features(Rows& rows, std::int64_t num_nodes) {
  std::vector<std::size_t> columns;
  std::size_t left_out = 0;
  std::vector<std::uint32_t> nodes;
  std::vector<float> as_read;
  const std::string note = rows.for_each([&](std::uint32_t node, Fields fields) {
    for (std::size_t i = 0; nodes.empty() && i < fields.size(); ++i) {
      const bool is_missing = fields[i].empty() || means_missing(fields[i]);
      is_missing || signed_number_in(fields[i]) ? columns.push_back(i) : void(++left_out);
    }
    if (columns.empty()) {
      throw Fault("no column after the id holds a number. Give features as numbers.");
    }
    nodes.push_back(node);
    for (const std::size_t column : columns) {
      as_read.push_back(float_from(fields[column], rows.column_of(column)));
    }
  });
  if (rows.missing() > 0) {
    throw Fault(fmt::format("{} node(s) have no row, among them {}. Give features for every node.",
                            rows.missing(), rows.first_missing()));
  }
  const std::size_t row_bytes = columns.size() * sizeof(float);
  AttributeTable table{{{"", DType::float32, {num_nodes, std::ssize(columns)}},
                        std::vector<char>(nodes.size() * row_bytes)},
                       note};
  AttributeFile& file = table.file;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    std::memcpy(&file.values[nodes[i] * row_bytes], &as_read[i * columns.size()], row_bytes);
  }
  if (left_out > 0) table.note += fmt::format("; {} column(s) of words left out", left_out);
  return table;
}

// Whole numbers, else numbers, else classes numbered in sorted order.
AttributeTable read_labels(Rows& rows, std::int64_t num_nodes) {
  std::map<std::string, std::vector<std::uint32_t>, std::less<>> nodes_by_label;
  std::string note = rows.for_each([&](std::uint32_t node, Fields fields) {
    const std::string_view label = fields.back();
    if (signed_number_in(label)) float_from(label, rows.column_of(fields.size() - 1));
    if (!label.empty()) nodes_by_label[std::string(label)].push_back(node);
  });
  const bool has_words = std::ranges::any_of(nodes_by_label, [](const auto& entry) {
    return !signed_number_in(entry.first) && !means_missing(entry.first);
  });
  // Among words, "None" is likely a class.
  std::erase_if(nodes_by_label, [&](const auto& entry) {
    return means_missing(entry.first) && (!has_words || entry.first != "None");
  });
  std::int64_t labelled = 0;
  for (const auto& [label, nodes] : nodes_by_label) labelled += std::ssize(nodes);
  if (labelled == 0) throw Fault("it labels no node. Put the labels in the last column.");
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

  note += ", and its last column";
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

AttributeTable read_times(Rows& rows, std::int64_t num_nodes) {
  TimeList times;
  std::vector<std::uint64_t> row_of_node(num_nodes);
  std::uint64_t count = 0;
  const std::string note = rows.for_each([&](std::uint32_t node, Fields fields) {
    times.add(fields.back());
    row_of_node[node] = count++;
  });
  if (rows.missing() > 0) {
    throw Fault(fmt::format("{} node(s) have no row, among them {}. Give a time for every node.",
                            rows.missing(), rows.first_missing()));
  }
  return {rows_of(times.attribute(""), row_of_node), note + ", and its last column",
          times.has_dates()};
}

}  // namespace

AttributeTable read_attribute_table(Input& input, AttributeKind kind, const NodeFile& graph) {
  Rows rows(input, graph);
  const auto num_nodes = static_cast<std::int64_t>(graph.num_nodes);
  if (kind == AttributeKind::times) return read_times(rows, num_nodes);
  return kind == AttributeKind::features ? read_features(rows, num_nodes)
                                         : read_labels(rows, num_nodes);
}

}  // namespace hopd::import
