#include "libclient/import/nodes/node_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "libclient/import/nodes/feature_column.h"
#include "libclient/import/text/dates.h"

namespace hopd::import {
namespace {

// Returns the row's width without its trailing empty cells.
std::size_t filled_width(const Cells& row) {
  return std::ranges::find_if_not(row.rbegin(), row.rend(), &std::string::empty).base() -
         row.begin();
}

std::size_t filled_cells(const Cells& row) { return row.size() - std::ranges::count(row, ""); }

// Prefers a separator that splits a known node's id out of a row, to one that merely splits a row.
char separator_of(const std::vector<std::string>& rows, const NodeFinder& nodes) {
  std::optional<char> cuts;
  for (const std::string& row : std::views::reverse(rows)) {
    if (nodes.knows(trimmed(row)) && row.find(',') == std::string::npos) return '\t';
    for (const Separator separator : kSeparators) {
      const Cells cells = try_split(row, separator.character);
      if (cells.size() < 2) continue;
      if (std::ranges::any_of(cells, [&](auto& cell) { return nodes.knows(cell); }))
        return separator.character;
      cuts = cuts.value_or(separator.character);
    }
  }
  return cuts.value_or(kBlanks);
}

// Whether `row` holds data. The cells 0, 1, 2 and so on may be a data frame's column names.
bool has_values(const Cells& row) {
  std::size_t count = 0;
  const auto is_name = [&](const std::string& cell) {
    return is_value(cell) ? cell == std::to_string(count++)
                          : cell.empty() || count == 0 || names_a_role(cell);
  };
  return std::ranges::any_of(row, is_value) && !std::ranges::all_of(row, is_name);
}

bool has_word_above_value(const Cells& row, const Cells& below) {
  for (std::size_t i = 0; i < std::min(row.size(), below.size()); ++i) {
    if (!row[i].empty() && !is_value(row[i]) && is_value(below[i])) return true;
  }
  return false;
}

class TopReader {
 public:
  TopReader(const TopRows& top, char separator, const NodeFinder& nodes, const ColumnChoice& choice)
      : nodes_(nodes), wanted_(choice.values) {
    for (const std::string& row : top.rows) rows_.push_back(try_split(row, separator));
    wanted_.push_back(choice.id);
    std::erase_if(wanted_, [](const std::string& name) {
      return name.empty() || is_integer(name) || name.find(':') != std::string::npos;
    });
  }

  const std::vector<Cells>& rows() const { return rows_; }

  bool is_sure_header(const Cells& row) const {
    return has_wanted_names(row) || std::ranges::any_of(row, names_a_role);
  }

  // Returns rows().size() if there is no data row.
  std::size_t first_data_row() const {
    const auto named =
        std::ranges::find_if(rows_, [&](auto& row) { return has_wanted_names(row); });
    if (named != rows_.end()) return named + 1 - rows_.begin();
    // Between a header and the first known node there may be nodes without edges, or units.
    const auto known =
        std::ranges::find_if(rows_, [&](auto& row) { return holds_known_node(row); });
    for (auto row = known; row-- != rows_.begin();) {
      if (row->size() == rows_.back().size() && is_sure_header(*row) &&
          (names_a_role(row->front()) || !has_values(*row)) &&
          filled_cells(*row) >= std::min<std::size_t>(filled_cells(rows_.back()), 2))
        return row + 1 - rows_.begin();
    }
    auto first = std::find_if(rows_.begin(), known, [&](auto& row) { return holds_values(row); });
    if (first == rows_.end()) return 1;
    while (first - rows_.begin() >= 2 && is_row_between(first[-2], first[-1], *first)) --first;
    return first - rows_.begin();
  }

 private:
  bool has_wanted_names(const Cells& row) const {
    return !wanted_.empty() && std::ranges::all_of(wanted_, [&](const std::string& name) {
      return column_named(name, row).has_value();
    });
  }

  bool holds_known_node(const Cells& row) const {
    const auto first = std::ranges::find_if_not(row, &std::string::empty);
    if (first == row.end()) return false;
    const Cells& last = rows_.back();
    const bool starts_like_last = first == row.begin() || last.empty() || last[0].empty();
    if (starts_like_last && (nodes_.knows(*first) || (row.size() > 1 && is_number(*first))))
      return true;
    return row.size() == last.size() && std::ranges::none_of(row, is_named_like_an_id) &&
           std::ranges::any_of(row,
                               [&](auto& cell) { return !is_number(cell) && nodes_.knows(cell); });
  }

  bool holds_values(const Cells& row) const {
    return row.size() == rows_.back().size() && has_values(row) &&
           std::ranges::none_of(row, is_named_like_an_id);
  }

  // Whether `row` is like the data below it, while the row above could be the header.
  static bool is_row_between(const Cells& above, const Cells& row, const Cells& below) {
    return above.size() == below.size() && row.size() == below.size() && filled_cells(above) >= 2 &&
           !has_word_above_value(row, below);
  }

  const NodeFinder& nodes_;
  Cells wanted_;  // The column names that the user gave.
  std::vector<Cells> rows_;
};

// Returns the column names in `row`, or nothing if `row` is a title.
Cells names_in_row(Cells row, const Cells& below) {
  const std::size_t filled = filled_cells(row);
  // R writes no name above its row names.
  if (row.size() + 1 == below.size() && filled_width(below) == below.size() && filled >= 2)
    row.insert(row.begin(), "");
  const bool is_title = row.size() < filled_width(below) ||
                        (filled < std::min<std::size_t>(below.size(), 2) && !row[0].empty());
  return is_title ? Cells() : row;
}

// A spreadsheet pads a table with empty columns, on either side.
void trim_padding(std::span<const Cells> rows, std::size_t least_width, NodeLayout& layout) {
  std::size_t end = 0;
  layout.margin = SIZE_MAX;
  for (const Cells& row : rows) {
    end = std::max(end, std::min(filled_width(row), rows[0].size()));
    layout.margin = std::min<std::size_t>(
        layout.margin, std::ranges::find_if_not(row, &std::string::empty) - row.begin());
  }
  end = std::max(
      {end, filled_width(layout.names), std::min(layout.margin + least_width, rows[0].size())});
  layout.width = end - std::min(layout.margin, end);
  if (layout.names.empty()) return;
  layout.names.resize(layout.margin + layout.width);
  layout.names.erase(layout.names.begin(), layout.names.begin() + static_cast<int>(layout.margin));
}

}  // namespace

bool is_value(const std::string& cell) {
  const std::size_t start = std::min(cell.find_first_not_of("[( "), cell.size());
  const bool has_only_numbers =
      cell.find_first_not_of("0123456789.,;|eE+-[]() \n") == std::string::npos;
  return (has_only_numbers &&
          is_number(cell.substr(start, cell.find_first_of(",;|]) \n", start) - start))) ||
         truth_in(cell) || means_missing(cell) || is_date(cell);
}

NodeLayout detect_node_layout(const TopRows& top, const NodeFinder& nodes,
                              const ColumnChoice& choice) {
  NodeLayout layout{top.separator.value_or(separator_of(top.rows, nodes))};
  const TopReader reader(top, layout.separator, nodes, choice);
  const std::vector<Cells>& rows = reader.rows();
  layout.titles = layout.first_row = reader.first_data_row();
  if (layout.first_row == rows.size()) {
    throw Fault(fmt::format("it has only the row {}, which is no node's. Add a row for each.",
                            protocol::quote(top.rows.back())));
  }
  const Cells& first = rows[layout.first_row];
  if (layout.first_row == 0) {
    // Between spaces, most comments are prose.
    Cells names = names_in_comment(top.comment, layout.separator, first.size());
    if (layout.separator != kBlanks || reader.is_sure_header(names))
      layout.names = std::move(names);
  } else {
    layout.names = names_in_row(rows[layout.first_row - 1], first);
    if (!layout.names.empty()) --layout.titles;
    layout.header_may_be_row = !layout.names.empty() && !layout.names[0].empty() &&
                               !reader.is_sure_header(layout.names) && nodes.has_names() &&
                               !has_word_above_value(layout.names, first);
  }
  trim_padding(std::span(rows).subspan(layout.titles),
               choice.kind == AttributeKind::members ? 1 : 2, layout);
  return layout;
}

}  // namespace hopd::import
