// Guesses from a header's names which columns hold the edges' sources and targets.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hopd::import {

struct NamedEnds {
  std::size_t source;  // Column indices count from 0.
  std::size_t target;
  bool doubtful;  // Other columns could as well be the ends.
};

// If `relation` joins two node types, the columns may also be named after those types.
std::optional<NamedEnds> named_ends(const std::vector<std::string>& header,
                                    const std::string& relation = {});

// Returns a warning if names such as "userId" and "itemId" suggest two node types, or else "".
std::string warning_of_two_kinds(const std::string& source, const std::string& target);

// "dstUser" and "DST_user" both become "dst" and "user".
std::vector<std::string> words_in(std::string_view name);

// "Source_ID" and "FromNodeId" become "source" and "from".
std::string plain_name(std::string_view name);

// Whether `name` marks the relation column in a table of triples.
bool is_relation_column(std::string_view name);

// Whether `name` is one that a data frame's index gets, such as "Unnamed: 0".
bool is_row_label(std::string_view name);

}  // namespace hopd::import
