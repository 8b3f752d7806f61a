#include "libclient/protocol/relation_name.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"

namespace hopd::protocol {

RelationName RelationName::parse(std::string_view text) {
  const std::size_t first = text.find(':');
  const std::size_t last = text.rfind(':');
  if (first == last) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("{} does not name a relation. Write SRC:REL:DST, such as user:buys:item.",
                    quote(text)));
  }
  RelationName name{std::string(text.substr(0, first)),
                    std::string(text.substr(first + 1, last - first - 1)),
                    std::string(text.substr(last + 1))};
  check_type_name(name.source);
  check_relation_name(name.middle);
  check_type_name(name.target);
  return name;
}

RelationName RelationName::twin() const {
  constexpr std::string_view kMark = "rev_";
  const bool marked = middle.size() > kMark.size() && middle.starts_with(kMark);
  return {target, marked ? middle.substr(kMark.size()) : std::string(kMark) + middle, source};
}

}  // namespace hopd::protocol
