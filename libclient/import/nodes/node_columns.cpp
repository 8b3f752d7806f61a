#include "libclient/import/nodes/node_columns.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "libclient/import/io/fault.h"
#include "libclient/import/text/columns.h"
#include "libclient/import/text/end_names.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

using Header = std::vector<std::string>;
using Places = std::vector<std::size_t>;

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> wanted) {
  return std::ranges::count(wanted, plain_name(name)) > 0;
}

bool is_plainly_id(const std::string& name) { return is_one_of(name, {"id", "node", "vertex"}); }
bool is_plainly_label(const std::string& name) { return is_one_of(name, {"label", "labels"}); }

template <class Suits>
Places named_so(const Header& names, Places columns, Suits suits) {
  std::erase_if(columns, [&](std::size_t each) { return names.empty() || !suits(names[each]); });
  return columns;
}

Places without(Places columns, Places others) {
  std::ranges::sort(others);
  std::erase_if(columns,
                [&](std::size_t each) { return std::ranges::binary_search(others, each); });
  return columns;
}

[[noreturn]] void ask(const Header& names, const Places& columns, const char* what,
                      const char* flag) {
  throw Fault(fmt::format("the {} could be in any of the columns {}. Name theirs with {}.", what,
                          column_labels(names, columns), flag));
}

// Returns the first and last index of `wanted`, which is one column or FIRST:LAST.
std::pair<std::size_t, std::size_t> span_called(const std::string& wanted, const Header& names,
                                                std::size_t width) {
  const std::size_t colon = column_named(wanted, names) ? std::string::npos : wanted.find(':');
  const std::size_t first = column_called(wanted.substr(0, colon), names, width);
  if (colon == std::string::npos) return {first, first};
  const std::size_t last = column_called(wanted.substr(colon + 1), names, width);
  if (first <= last) return {first, last};
  throw Fault(fmt::format("the columns {} run backwards. Swap them.", protocol::quote(wanted)));
}

// "y" beside "x" is a coordinate.
Places named_like_labels(const Header& names, const Places& columns) {
  const bool has_x = std::ranges::count(names, "x", plain_name) > 0;
  return named_so(names, columns, [&](const std::string& name) {
    return is_one_of(name, {"label", "labels", "class", "target"}) ||
           (!has_x && is_one_of(name, {"y"}));
  });
}

// The ids are in the first column, unless the header's names point to another.
std::size_t id_column(const Header& names, const Places& columns) {
  if (names.empty()) return columns.front();
  const std::string& first = names[columns.front()];
  if (is_plainly_id(first)) return columns.front();
  Places named = named_so(names, columns, is_plainly_id);
  if (is_named_like_an_id(first)) {
    named.insert(named.begin(), columns.front());
  } else if (named.empty() && is_row_label(first) && columns.size() > 2) {
    named = named_so(names, columns, is_named_like_an_id);
  }
  if (named.size() > 1) ask(names, named, "nodes' ids", "`node-id`"_marked);
  if (!named.empty()) return named.front();
  const Places rest = without(columns, named_like_labels(names, columns));
  return (rest.empty() ? columns : rest).front();
}

// Finds the column of labels or times. Without a header it is the last, as in Cora's file.
std::size_t single_column(const Header& names, const Places& columns, AttributeKind kind) {
  if (names.empty() || columns.size() == 1) return columns.back();
  const bool is_label = kind == AttributeKind::labels;
  const Places named = is_label ? named_like_labels(names, columns)
                                : named_so(names, columns, [](const std::string& name) {
                                    return is_one_of(name, {"time", "timestamp", "date"});
                                  });
  if (named.size() == 1) return named.front();
  ask(names, columns, is_label ? "labels" : "times",
      is_label ? "`label`"_marked : "`node-time`"_marked);
}

// Drops a data frame's index columns. An unnamed column other than the first is data.
Places without_index(const Header& names, Places columns) {
  std::erase_if(columns, [&](std::size_t each) {
    return !names.empty() && is_row_label(names[each]) &&
           (each == 0 || names[each].starts_with("__") || names[each].starts_with("Unnamed"));
  });
  return columns;
}

// `free` are the columns that hold nothing else.
Places default_values(const Header& names, const Places& free, AttributeKind kind) {
  Places rest = without_index(names, free);
  if (kind == AttributeKind::features)
    rest = without(rest, named_so(names, rest, is_plainly_label));
  if (rest.empty()) throw Fault("no column is left for the values. Add one.");
  const bool takes_all = kind == AttributeKind::features || kind == AttributeKind::other;
  return takes_all ? rest : Places{single_column(names, rest, kind)};
}

// A second data column is refused, since it might say which rows belong to the list.
std::size_t members_column(const Header& names, const Places& all) {
  const Places rest = without(without_index(names, all), named_so(names, all, is_plainly_label));
  if (rest.size() <= 1) return rest.empty() ? 0 : rest.front();
  throw Fault("it has several columns. Give one id a line.");
}

}  // namespace

NodeColumns choose_columns(const Header& names, std::size_t width, const ColumnChoice& choice) {
  const AttributeKind kind = choice.kind;
  Places all(width);
  std::iota(all.begin(), all.end(), 0);
  if (kind == AttributeKind::members) return {members_column(names, all)};
  if (width < 2) throw Fault("there is one column. Give each node's id, and then its values.");
  NodeColumns chosen{.may_lack_nodes = kind == AttributeKind::labels && !choice.shares_table};
  for (const std::string& each : choice.values) {
    const auto [first, last] = span_called(each, names, width);
    for (std::size_t column = first; column <= last; ++column) chosen.values.push_back(column);
  }
  Places taken;
  for (const std::string& each : choice.taken) {
    if (is_integer(each) || column_named(each, names))
      taken.push_back(column_called(each, names, width));
  }

  const Places free = without(without(all, chosen.values), taken);
  if (!choice.id.empty()) {
    chosen.id = column_called(choice.id, names, width);
  } else {
    chosen.id = id_column(names, free.empty() ? all : free);
    chosen.has_row_labels = !names.empty() && is_row_label(names[chosen.id]) && width > 2;
    if (names.empty() || !is_plainly_id(names[chosen.id]))
      chosen.rivals = without(without(free, {chosen.id}), named_like_labels(names, all));
  }
  taken.push_back(chosen.id);
  for (const std::size_t column : chosen.values) {
    if (std::ranges::count(taken, column) == 0) continue;
    throw Fault(fmt::format("column {} holds the nodes' {}. Name other columns.",
                            column_label(names, column), column == chosen.id ? "ids" : "labels"));
  }
  if (kind == AttributeKind::times && chosen.values.size() > 1)
    throw Fault("a node has one time. Name one column.");
  if (chosen.values.empty()) chosen.values = default_values(names, without(all, taken), kind);
  chosen.left_out = without(without(all, taken), chosen.values);
  return chosen;
}

bool is_named_like_an_id(const std::string& name) {
  const std::vector<std::string> words = words_in(name);
  return !words.empty() && words.back() == "id";
}

bool names_a_role(const std::string& name) {
  return is_named_like_an_id(name) || is_plainly_id(name) || is_plainly_label(name);
}

}  // namespace hopd::import
