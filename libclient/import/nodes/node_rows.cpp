#include "libclient/import/nodes/node_rows.h"

#include <fmt/format.h>

#include <algorithm>

namespace hopd::import {

NodeRows::NodeRows(Input& input, const NodeFinder& nodes, const ColumnChoice& choice)
    : nodes_(nodes), reader_(input, [this](std::string_view line) { return is_comment(line); }) {
  reader_.naming_the_line([&] {
    top_ = reader_.top();
    if (top_.rows.empty()) throw Fault("it has no rows. Give a line for each node.");
    layout_ = detect_node_layout(top_, nodes, choice);
  });
  if (layout_.titles < layout_.first_row)
    reader_.set_header(top_.rows[layout_.titles], top_.rows[layout_.first_row], layout_.separator);
  try {
    columns_ = choose_columns(layout_.names, layout_.width, choice);
  } catch (Fault& fault) {
    fault.where = reader_.place_of(top_.lines[layout_.titles]);
    throw asking(fault);
  }
  for (const std::size_t column : columns_.rivals) rivals_.push_back({column});
}

// An id may start with '#' too.
bool NodeRows::is_comment(std::string_view line) const {
  const std::string_view id = line.substr(0, line.find_first_of("\t,;| "));
  if (nodes_.find(id)) return false;
  const bool could_be_id = nodes_.has_names() && reader_.has_rows() && id.size() > 1 &&
                           id[1] != id[0] && !nodes_.find(id.substr(1));
  if (!could_be_id || nodes_.has_tags()) return !could_be_id;
  if (id.size() == line.size() || line[id.size()] == ' ') return true;
  throw Fault(fmt::format(
      "{} could be a comment or a node's row. Put the id in quotes, or a space after the '{}'.",
      protocol::quote(line), line.front()));
}

NodeRows::Row NodeRows::cells_of(std::string_view row) {
  const Row cells = splitter_.split(row, layout_.separator);
  const auto is_blank = [](Row part) { return std::ranges::all_of(part, &Row::value_type::empty); };
  const std::size_t end = layout_.margin + layout_.width;
  if (cells.size() >= end && is_blank(cells.first(layout_.margin)) && is_blank(cells.subspan(end)))
    return cells.subspan(layout_.margin, layout_.width);
  throw Fault(fmt::format("there are {} columns, but the first row has {}. Give every row as many.",
                          cells.size(), end));
}

void NodeRows::follow_rivals(Row cells) {
  known_nodes_ += nodes_.has(cells[columns_.id]) ? 1 : 0;
  for (std::size_t i = 0; i < rivals_.size();) {
    Rival& rival = rivals_[i];
    const std::string_view id = cells[rival.column];
    const bool is_known = nodes_.has(id);
    const bool could_be_id =
        is_known ||
        (nodes_.has_names() ? !id.empty() && !is_number(id) : is_integer(id) || whole_float_in(id));
    if (could_be_id && rival.hashes.insert(std::hash<std::string_view>()(id)).second) {
      rival.known_nodes += is_known ? 1 : 0;
      ++i;
    } else {
      // Swapping with the last is cheap, and a wide table loses most of its rivals in one row.
      std::swap(rival, rivals_.back());
      rivals_.pop_back();
    }
  }
}

void NodeRows::for_each(const std::function<void(Row)>& take) {
  reader_.naming_the_line([&] {
    reader_.for_each(top_, layout_.first_row, [&](std::string_view row) {
      const Row cells = cells_of(row);
      take(cells);
      if (!rivals_.empty()) follow_rivals(cells);
    });
  });
  for (const Rival& rival : rivals_) {
    if (!columns_.yields_to(rival.known_nodes, known_nodes_)) continue;
    throw asking(Fault(fmt::format(
        "the nodes' ids could be in column {} or {}. Name theirs with `node-id`."_marked,
        label_of(columns_.id), label_of(rival.column))));
  }
}

Fault NodeRows::asking(const Fault& fault) const {
  return showing_rows(fault, std::span(top_.rows).subspan(layout_.titles), layout_.separator);
}

bool NodeRows::has_vectors() const {
  const std::size_t column = layout_.margin + columns_.values.front();
  return std::ranges::any_of(top_.rows, [&](const std::string& row) {
    const Cells cells = try_split(row, layout_.separator);
    return column < cells.size() && cells[column].starts_with('[') && is_value(cells[column]);
  });
}

std::string NodeRows::description() const {
  return fmt::format("a table {} a header, by the ids in column {}",
                     layout_.names.empty() ? "without" : "with", label_of(columns_.id));
}

std::vector<std::string> NodeRows::warnings() const {
  std::vector<std::string> warnings;
  if (layout_.titles > 0) {
    warnings.push_back(fmt::format("{} line(s) from {} taken for a title", layout_.titles,
                                   protocol::quote(top_.rows[0])));
  }
  const Cells first = try_split(top_.rows[layout_.titles], layout_.separator);
  const std::size_t id = layout_.margin + columns_.id;
  if (id >= first.size()) return warnings;
  const bool row_may_be_header =
      layout_.names.empty() && nodes_.has_names() && !nodes_.has(first[id]);
  if (layout_.header_may_be_row || row_may_be_header) {
    warnings.push_back(fmt::format(
        "{} is taken for {}. If it is a header, `node-id` {} says so; if not, write one above "
        "it"_marked,
        protocol::quote(top_.rows[layout_.titles]),
        row_may_be_header ? "a node without edges" : "a header", protocol::quote(first[id])));
  }
  return warnings;
}

}  // namespace hopd::import
