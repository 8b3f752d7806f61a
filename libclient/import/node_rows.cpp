#include "libclient/import/node_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/end_names.h"
#include "libclient/import/table_layout.h"

namespace hopd::import {
namespace {

using Texts = std::vector<std::string>;

// Without the empty cells at its end.
std::size_t filled_width(const Texts& row) {
  return std::ranges::find_if_not(row.rbegin(), row.rend(), &std::string::empty).base() -
         row.begin();
}

// The first that cuts a node's id out of the row; else the first that cuts it at all.
char separator_of(std::string_view row, const NodeFinder& nodes) {
  std::optional<char> cuts;
  for (const char separator : {'\t', ';', ',', '|', kBlanks}) {
    const Texts cells = try_split(row, separator);
    if (cells.size() < 2) continue;
    if (std::ranges::any_of(cells, [&](auto& cell) { return nodes.find(cell).has_value(); }))
      return separator;
    cuts = cuts.value_or(separator);
  }
  return cuts.value_or(kBlanks);
}

// A data frame's columns may be named 0, 1, 2 and so on.
bool has_values(const Texts& row) {
  std::size_t count = 0;
  return std::ranges::any_of(row, [&](std::string cell) {
    std::ranges::replace(cell, ',', '.');
    return is_number(cell) && cell != std::to_string(count++);
  });
}

// `below` is known to.
bool holds_data(const Texts& row, const Texts& below, const NodeFinder& nodes) {
  const auto first = std::ranges::find_if_not(row, &std::string::empty);
  if (first == row.end()) return false;
  const bool starts_like_below = first == row.begin() || below.empty() || below[0].empty();
  if (starts_like_below && (nodes.find(*first) || (row.size() > 1 && is_number(*first))))
    return true;
  if (row.size() != below.size() || std::ranges::any_of(row, is_named_like_an_id)) return false;
  return has_values(row) || std::ranges::any_of(row, [&](const std::string& cell) {
           return !is_number(cell) && nodes.find(cell);
         });
}

}  // namespace

NodeRows::NodeRows(Input& input, const NodeFile& graph, AttributeKind kind,
                   const ColumnChoice& choice)
    : graph_(graph),
      nodes_(graph),
      // A mapped id may start with '#' too.
      reader_(input,
              [this](std::string_view line) {
                return !nodes_.find(line.substr(0, line.find_first_of("\t,;| ")));
              }),
      seen_(graph.num_nodes) {
  try {
    read_top(choice);
    columns_ = choose_columns(names_, width_, kind, choice);
  } catch (Fault& fault) {
    fault.where = fmt::format("line {}", line_ != 0 ? line_ : reader_.line());
    throw;
  }
  for (const std::size_t column : columns_.rivals) rivals_.push_back({column});
}

void NodeRows::read_top(const ColumnChoice& choice) {
  top_ = reader_.top();
  if (top_.rows.empty()) throw Fault("it has no rows. Give each node's id, and then its values.");
  separator_ = top_.separator.value_or(separator_of(top_.rows.back(), nodes_));
  std::vector<Texts> rows;
  rows.reserve(top_.rows.size());
  for (const std::string& row : top_.rows) rows.push_back(try_split(row, separator_));
  find_header(rows, choice);
  line_ = top_.lines[titles_];

  // A spreadsheet pads a table with empty columns, on either side.
  margin_ = SIZE_MAX;
  for (const Texts& row : std::span(rows).subspan(titles_)) {
    width_ = std::max(width_, std::min(filled_width(row), rows[titles_].size()));
    margin_ = std::min<std::size_t>(
        margin_, std::ranges::find_if_not(row, &std::string::empty) - row.begin());
  }
  width_ = std::max({width_, filled_width(names_), std::min(margin_ + 2, rows[titles_].size())});
  width_ -= std::min(margin_, width_);
  if (names_.empty()) return;
  names_.resize(margin_ + width_);
  names_.erase(names_.begin(), names_.begin() + static_cast<std::ptrdiff_t>(margin_));
}

// The graph's ids show where the data begin. The row above them may name the columns.
void NodeRows::find_header(std::vector<Texts>& rows, const ColumnChoice& choice) {
  Texts wanted = choice.values;
  wanted.push_back(choice.id);
  std::erase_if(wanted, [](const std::string& name) {
    return name.empty() || is_integer(name) || name.find(':') != std::string::npos;
  });
  const auto has_names = [&](const Texts& row) {
    return !wanted.empty() && std::ranges::all_of(wanted, [&](const std::string& name) {
      return column_named(name, row).has_value();
    });
  };
  const auto is_data = [&](const Texts& row) { return holds_data(row, rows.back(), nodes_); };
  const auto named = std::ranges::find_if(rows, has_names);
  first_row_ =
      (named != rows.end() ? named + 1 : std::ranges::find_if(rows, is_data)) - rows.begin();
  if (first_row_ == rows.size() && rows.size() == 1) {
    throw Fault(fmt::format("it has only the row {}, which is no node's. Add a row for each.",
                            protocol::quote(top_.rows[0])));
  }
  if (first_row_ == rows.size()) first_row_ = 1;
  // A row of units below a header is neither the header nor a title.
  for (std::size_t above = first_row_; named == rows.end() && above-- > 0;) {
    if (rows[above].size() != rows.back().size() || filled_width(rows[above]) < 2) break;
    if (std::ranges::none_of(rows[above], is_named_like_an_id)) continue;
    first_row_ = above + 1;
    break;
  }
  titles_ = first_row_;
  const std::size_t width = rows[first_row_].size();
  if (first_row_ == 0) {
    // NumPy writes its header as a comment. Between spaces, most comments are prose.
    const std::size_t start = std::min(top_.comment.find_first_not_of("#%/ "), top_.comment.size());
    Texts names = try_split(top_.comment.substr(start), separator_);
    if (names.size() == width && std::ranges::none_of(names, is_number) &&
        (separator_ != kBlanks || has_names(names) || is_named_like_an_id(names[0]) ||
         std::ranges::count(names, "label", plain_name) > 0)) {
      names_ = std::move(names);
    }
    return;
  }
  Texts& above = rows[first_row_ - 1];
  const auto filled = std::ssize(above) - std::ranges::count(above, "");
  // R writes no name above its row names.
  if (above.size() + 1 == width && filled_width(rows[first_row_]) == width && filled >= 2)
    above.insert(above.begin(), "");
  if (above.size() < filled_width(rows[first_row_]) || (filled < 2 && !above[0].empty())) return;
  names_ = above;
  header_row_ = top_.rows[--titles_];
}

NodeRows::Cells NodeRows::cells_of(std::string_view row) {
  const Cells cells = splitter_.split(row, separator_);
  const auto is_blank = [](Cells part) {
    return std::ranges::all_of(part, &Cells::value_type::empty);
  };
  if (cells.size() >= margin_ + width_ && is_blank(cells.first(margin_)) &&
      is_blank(cells.subspan(margin_ + width_))) {
    return cells.subspan(margin_, width_);
  }
  throw Fault(fmt::format("there are {} columns, but the first row has {}. Give every row as many.",
                          cells.size(), margin_ + width_));
}

std::uint32_t NodeRows::node_in(Cells cells) {
  const std::string_view id = cells[columns_.id];
  const std::optional<std::uint32_t> node = nodes_.find(id);
  if (!node) {
    throw Fault(fmt::format(
        "the graph has no node {}. If the ids are not in column {}, name theirs with --node-id; "
        "for nodes without edges, load with --ids keep and --num-nodes.",
        protocol::quote(id), column_label(names_, columns_.id)));
  }
  if (seen_[*node]) {
    throw Fault(fmt::format(
        "node {} has a row already. Remove one; or if the ids are not in column {}, name theirs "
        "with --node-id.",
        protocol::quote(id), column_label(names_, columns_.id)));
  }
  seen_[*node] = true;
  std::erase_if(rivals_, [&](Rival& rival) {
    const std::optional<std::uint32_t> other = nodes_.find(cells[rival.column]);
    return !other || !rival.seen.insert(*other).second;
  });
  return *node;
}

void NodeRows::for_each(const std::function<void(std::uint32_t, Cells)>& take) {
  const auto add = [&](std::string_view row, std::uint64_t line) {
    if (row == header_row_) return;  // Files were joined.
    line_ = line;
    const Cells cells = cells_of(row);
    take(node_in(cells), cells);
    line_ = 0;
  };
  try {
    for (std::size_t i = first_row_; i < top_.rows.size(); ++i) add(top_.rows[i], top_.lines[i]);
    while (const std::optional<std::string_view> row = reader_.next()) add(*row, reader_.line());
  } catch (Fault& fault) {
    if (fault.where.empty())
      fault.where = fmt::format("line {}", line_ != 0 ? line_ : reader_.line());
    throw;
  }
  if (rivals_.empty()) return;
  throw Fault(fmt::format("the nodes' ids could be in column {} or {}. Name theirs with --node-id.",
                          column_label(names_, columns_.id),
                          column_label(names_, rivals_[0].column)));
}

void NodeRows::check_complete(const char* what) const {
  const auto node = static_cast<std::size_t>(std::ranges::find(seen_, false) - seen_.begin());
  if (node == seen_.size()) return;
  throw Fault(fmt::format(
      "{} node(s) have no row, among them {}. Give {} for every node.",
      std::ranges::count(seen_, false),
      protocol::quote(graph_.ids.empty() ? std::to_string(node) : graph_.ids[node]), what));
}

std::string NodeRows::description() const {
  std::string text =
      fmt::format("a table {} a header, by the ids in column {}",
                  names_.empty() ? "without" : "with", column_label(names_, columns_.id));
  if (titles_ == 0) return text;
  return text + fmt::format(", below {} line(s) from {} taken for a title", titles_,
                            protocol::quote(top_.rows[0]));
}

}  // namespace hopd::import
