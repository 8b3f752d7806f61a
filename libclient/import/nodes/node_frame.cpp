#include "libclient/import/nodes/node_frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "libclient/import/graph/table_keys.h"
#include "libclient/import/nodes/label_column.h"
#include "libclient/import/text/columns.h"
#include "libclient/protocol/elements.h"

namespace hopd::import {
namespace {

// pandas keeps the ids of a table in its index, so those columns come first. It borrows `frame`.
Frame with_index_first(const Frame& frame) {
  std::vector<std::size_t> places(frame.names.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](std::size_t each) {
    return std::pair(std::ranges::count(frame.index, frame.names[each]) == 0, each);
  });
  Frame sorted{
      .decode = [&frame, places](std::size_t place) { return frame.decode(places[place]); }};
  for (const std::size_t place : places) sorted.names.push_back(frame.names[place]);
  return sorted;
}

// How many of the edges' nodes a column names, or 0 if it could not hold the ids.
std::size_t known_nodes_in(const Column& column, const NodeFinder& finder) try {
  column.check_ids();
  std::unordered_set<std::string> ids;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!ids.insert(column.id_at(row)).second) return 0;
  }
  return std::ranges::count_if(
      ids, [&](const std::string& id) { return finder.has(id) || finder.has_elsewhere(id); });
} catch (const Fault&) {
  return 0;
}

std::vector<std::uint32_t> keys_in(const Frame& frame, const NodeColumns& chosen,
                                   NodeNumbering& numbering) {
  const Column ids = frame.column(chosen.id);
  for (const std::size_t rival : chosen.rivals) {
    const std::size_t count = known_nodes_in(frame.column(rival), numbering.finder());
    if (count == 0 || !chosen.yields_to(count, known_nodes_in(ids, numbering.finder()))) continue;
    throw Fault(fmt::format(
        "it could have its ids in {} or in {}. Name their column with `node-id`."_marked,
        protocol::quote(ids.name), protocol::quote(frame.names[rival])));
  }
  try {
    ids.check_ids();
  } catch (const Fault& fault) {
    throw Fault(fmt::format("{} If the ids are not in {}, name theirs with `node-id`."_marked,
                            fault.what(), protocol::quote(ids.name)));
  }
  TableKeys keys(numbering, protocol::quote(ids.name));
  for (std::size_t row = 0; row < ids.size(); ++row) try {
      keys.add(ids.id_at(row));
    } catch (Fault& fault) {
      fault.where = fmt::format("row {}", row);
      throw;
    }
  return std::move(keys).take();
}

std::size_t width_of(const Column& column) {
  const std::vector<std::int64_t>& shape = column.numbers.info.shape;
  return std::accumulate(shape.begin() + 1, shape.end(), std::size_t{1}, std::multiplies());
}

bool has_no_number(const Column& column) {
  if (column.texts)
    return std::ranges::none_of(*column.texts,
                                [](const std::string& cell) { return is_number(trimmed(cell)); });
  if (column.numbers.info.shape.size() > 1) return false;
  if (column.has_dates() || !column.fault.empty()) return true;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (!std::isnan(column.number_at(row))) return false;
  }
  return true;
}

// The columns side by side.
template <class T>
AttributeFile stack(const std::vector<Column>& columns, DType dtype) {
  const std::size_t rows = columns.front().size();
  std::size_t width = 0;
  for (const Column& column : columns) width += width_of(column);
  AttributeFile stacked{
      {"", dtype, {static_cast<std::int64_t>(rows), static_cast<std::int64_t>(width)}},
      std::vector<char>(rows * width * sizeof(T))};
  auto* first = reinterpret_cast<T*>(stacked.values.data());
  for (const Column& column : columns) {
    const std::size_t own = width_of(column);
    const AttributeView view = column.numbers.view();
    for (std::size_t at = 0; at < rows * own; ++at) {
      T& value = first[at / own * width + at % own];
      if constexpr (std::is_integral_v<T>) {
        value = column.is_missing(at) ? -1 : protocol::read_element(view, at, [](auto each) {
          return static_cast<T>(each);
        });
      } else {
        value = static_cast<T>(column.number_at(at));
      }
    }
    first += own;
  }
  return stacked;
}

AttributeFile side_by_side(const std::vector<Column>& columns, bool are_features) {
  for (const Column& column : columns) {
    if (!column.texts && column.fault.empty() && !column.has_dates()) continue;
    throw Fault(fmt::format(
        "it has the column {}, which {}. Encode or drop it{}.", protocol::quote(column.name),
        column.texts || column.fault.empty() ? "is not numbers" : column.fault,
        are_features ? ", or name the others with `feature-columns`"_marked : ""));
  }
  const auto all = [&](auto holds) { return std::ranges::all_of(columns, holds); };
  if (are_features || all([](auto& each) { return each.numbers.info.dtype == DType::float32; }))
    return stack<float>(columns, DType::float32);
  if (all([](auto& each) { return each.has_integers() && each.missing.empty(); }))
    return stack<std::int64_t>(columns, DType::int64);
  return stack<double>(columns, DType::float64);
}

// Text labels are parsed as they would be in a text file, and a missing integer becomes -1.
AttributeTable labels_in(Column column) {
  if (column.texts) {
    LabelColumn labels(protocol::quote(column.name));
    for (const std::string& cell : *column.texts) labels.add(trimmed(cell));
    return std::move(labels).take();
  }
  const std::vector<std::int64_t> shape = column.numbers.info.shape;
  AttributeTable read;
  for (std::size_t row = 0; column.fault.empty() && shape.size() == 1 && row < column.size(); ++row)
    read.empty_rows += std::isnan(column.number_at(row)) ? 1 : 0;
  read.file = !column.has_integers() || column.has_dates() || column.missing.empty()
                  ? std::move(column).attribute()
                  : stack<std::int64_t>({std::move(column)}, DType::int64);
  read.file.info.shape = shape;
  return read;
}

}  // namespace

AttributeTable read_attribute_frame(const Frame& given, const ColumnChoice& choice,
                                    const ReadOptions& options, NodeNumbering& numbering) {
  const Frame frame = with_index_first(given);
  const NodeColumns chosen = choose_columns(frame.names, frame.names.size(), choice);
  std::vector<std::uint32_t> keys = keys_in(frame, chosen, numbering);
  std::vector<std::size_t> left_out =
      choice.shares_table ? std::vector<std::size_t>() : chosen.left_out;
  const bool are_features = choice.kind == AttributeKind::features;
  std::vector<std::size_t> used;
  std::vector<Column> columns;
  for (const std::size_t place : chosen.values) {
    Column column = frame.column(place);
    const bool is_used = !are_features || !choice.values.empty() || !has_no_number(column);
    (is_used ? used : left_out).push_back(place);
    if (is_used) columns.push_back(std::move(column));
  }
  if (columns.empty()) throw Fault("no column but the ids holds a number. Encode some.");

  AttributeTable read;
  if (columns.size() > 1 || are_features) {
    read.file = side_by_side(columns, are_features);
  } else if (choice.kind == AttributeKind::labels) {
    read = labels_in(std::move(columns[0]));
  } else if (choice.kind == AttributeKind::times) {
    read.file = std::move(columns[0]).times(options.date_format);
  } else {
    read.file = std::move(columns[0]).attribute();
  }
  read.note.insert(0, "column " + column_labels(frame.names, used));
  read.keys = std::move(keys);
  for (const std::size_t place : used) read.columns.push_back(frame.names[place]);
  std::ranges::sort(left_out);
  if (!left_out.empty())
    read.warnings.push_back("left out: column " + column_labels(frame.names, left_out));
  return read;
}

void for_each_member(const Frame& given, const std::function<void(const std::string&)>& visit) {
  const Frame frame = with_index_first(given);
  const Column mask = frame.names.size() == 2 ? frame.column(1) : Column();
  const bool has_mask = !mask.texts && mask.fault.empty() &&
                        mask.numbers.info.dtype == DType::boolean &&
                        mask.numbers.info.shape.size() == 1 && mask.missing.empty();
  const Column ids = frame.column(
      has_mask ? 0 : choose_columns(frame.names, frame.names.size(), {AttributeKind::members}).id);
  ids.check_ids();
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (!has_mask || mask.number_at(row) != 0) visit(ids.id_at(row));
  }
}

}  // namespace hopd::import
