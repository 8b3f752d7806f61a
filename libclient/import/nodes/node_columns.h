// Which columns of a node table hold what. Files and data frames follow the same rules.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hopd::import {

enum class AttributeKind : std::uint8_t {
  features,
  labels,
  times,
  other,
  members,  // A list of nodes, without values.
};

// What the user has said. Each column is a name, or a number from 1.
struct ColumnChoice {
  std::string id{};
  std::vector<std::string> values{};  // Also FIRST:LAST.
  std::vector<std::string> taken{};   // For the labels or the times, so never for features.
  bool shares_table = false;          // With the features, which answer for its other columns.
};

struct NodeColumns {
  std::size_t id = 0;  // From 0.
  std::vector<std::size_t> values;
  std::vector<std::size_t> left_out;  // Not those that were `taken`.
  std::vector<std::size_t> rivals;    // Where the ids' column is a guess: others that could be it.
  bool has_row_labels = false;        // As its ids. They may only count the rows.
  bool may_lack_nodes = false;

  // Whether a rival, whose ids are distinct, is as likely. Each count is of nodes with edges.
  bool yields_to(std::size_t rivals_nodes, std::size_t own_nodes) const {
    if (!has_row_labels) return rivals_nodes > own_nodes;
    return rivals_nodes > 0 && (may_lack_nodes || rivals_nodes >= own_nodes);
  }
};

// A table without a header has `width` columns and no names. Throws Fault.
NodeColumns choose_columns(const std::vector<std::string>& names, std::size_t width,
                           AttributeKind kind, const ColumnChoice& choice);

// "user_id" and "paperId", but not "paid".
bool is_named_like_an_id(const std::string& name);

// Whether a row with this cell is surely a header: it names the ids or the labels.
bool names_a_role(const std::string& name);

}  // namespace hopd::import
