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

std::optional<NamedEnds> named_ends(const std::vector<std::string>& header);

// "Source_ID" and "FromNodeId" become "source" and "from".
std::string plain_name(std::string_view name);

// Such as a data frame's index has.
bool is_row_label(std::string_view name);

}  // namespace hopd::import
