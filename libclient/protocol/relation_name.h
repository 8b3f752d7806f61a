#pragma once

#include <string>
#include <string_view>

namespace hopd::protocol {

// SRC:REL:DST. Only the middle may hold a ':'. All three are empty for a plain graph's.
struct RelationName {
  std::string source;
  std::string middle;
  std::string target;

  // Throws hopd::Error.
  static RelationName parse(std::string_view text);

  std::string text() const { return middle.empty() ? "" : source + ':' + middle + ':' + target; }

  // That of the reversed edges. Twins are each other's.
  RelationName twin() const;
};

}  // namespace hopd::protocol
