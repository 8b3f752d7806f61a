#pragma once

#include <string>
#include <string_view>

namespace hopd::protocol {

// SRC:REL:DST. Only the middle may hold a ':'. All three are empty in a plain graph.
struct RelationName {
  std::string source;
  std::string middle;
  std::string target;

  // Throws hopd::Error.
  static RelationName parse(std::string_view text);

  std::string text() const { return middle.empty() ? "" : source + ':' + middle + ':' + target; }

  // Names the reversed relation: swaps the ends, and adds or removes the prefix "rev_".
  RelationName twin() const;
};

}  // namespace hopd::protocol
