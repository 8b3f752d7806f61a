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

// What to read, and the columns that the user chose. Each is a name, or a number from 1.
struct ColumnChoice {
  AttributeKind kind = AttributeKind::other;
  std::string id{};
  std::vector<std::string> values{};  // An entry may be a range, FIRST:LAST.
  std::vector<std::string> taken{};   // Label and time columns, which are never features.
  bool shares_table = false;          // The features use this table, and report what is left out.
};

struct NodeColumns {
  std::size_t id = 0;  // Column indices count from 0.
  std::vector<std::size_t> values;
  std::vector<std::size_t> left_out;  // Unused columns, other than ColumnChoice::taken.
  std::vector<std::size_t> rivals;    // If `id` is a guess, other columns that may hold the ids.
  bool has_row_labels = false;        // `id` is a frame's index, which may only count the rows.
  bool may_lack_nodes = false;

  // Whether a rival column is as likely to hold the ids, given how many known nodes each names.
  bool yields_to(std::size_t rivals_nodes, std::size_t own_nodes) const {
    if (!has_row_labels) return rivals_nodes > own_nodes;
    return rivals_nodes > 0 && (may_lack_nodes || rivals_nodes >= own_nodes);
  }
};

// A table without a header has `width` columns and no names. Throws Fault.
NodeColumns choose_columns(const std::vector<std::string>& names, std::size_t width,
                           const ColumnChoice& choice);

// True for "user_id" and "paperId", but not for "paid".
bool is_named_like_an_id(const std::string& name);

// Whether `name` is typical of an id or label column, so that its row is surely a header.
bool names_a_role(const std::string& name);

}  // namespace hopd::import
