// Which columns of a node table hold what. Files and data frames follow the same rules.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hopd::import {

enum class AttributeKind : std::uint8_t { features, labels, times, other };

// What the user has said. Each column is a name, or a number from 1.
struct ColumnChoice {
  std::string id{};
  std::vector<std::string> values{};  // Also FIRST:LAST.
  std::vector<std::string> taken{};   // For the labels or the times, so never for features.
};

struct NodeColumns {
  std::size_t id = 0;  // From 0.
  std::vector<std::size_t> values;
  std::vector<std::size_t> left_out;  // Of the features.
  // Where the ids are only row labels: one of these is as likely, if it holds distinct nodes.
  std::vector<std::size_t> rivals;
};

// A table without a header has `width` columns and no names. Throws Fault.
NodeColumns choose_columns(const std::vector<std::string>& names, std::size_t width,
                           AttributeKind kind, const ColumnChoice& choice);

// Its name in quotes, or else its number.
std::string column_label(const std::vector<std::string>& names, std::size_t column);
std::string column_labels(const std::vector<std::string>& names,
                          const std::vector<std::size_t>& columns);

// "user_id" and "paperId", but not "paid".
bool is_named_like_an_id(const std::string& name);

}  // namespace hopd::import
