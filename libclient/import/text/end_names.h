// What a header's names say about where an edge's ends are.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hopd::import {

struct NamedEnds {
  std::size_t source;  // Columns, from 0.
  std::size_t target;
  bool doubtful;  // Other columns could as well be the ends.
};

// Those of a `relation` between two types may also be named like the types.
std::optional<NamedEnds> named_ends(const std::vector<std::string>& header,
                                    const std::string& relation = {});

// For ends such as "userId" and "itemId", in a plain graph whose ids are numbers. Else it is empty.
std::string warning_of_two_kinds(const std::string& source, const std::string& target);

// "dstUser" and "DST_user" both become "dst" and "user".
std::vector<std::string> words_in(std::string_view name);

// "Source_ID" and "FromNodeId" become "source" and "from".
std::string plain_name(std::string_view name);

// Of triples.
bool is_relation_column(std::string_view name);

// Such as a data frame's index has.
bool is_row_label(std::string_view name);

}  // namespace hopd::import
