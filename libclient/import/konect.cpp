#include "libclient/import/konect.h"

#include "libclient/import/fault.h"
#include "libclient/import/fields.h"

namespace hopd::import {

std::optional<KonectHead> KonectHead::of(Input& input) {
  std::string_view start = input.peek(256).substr(0, 256);
  const auto next_line = [&] {
    const std::string_view line = start.substr(0, start.find('\n'));
    start.remove_prefix(std::min(line.size() + 1, start.size()));
    return line.starts_with('%') ? line.substr(1) : "";
  };
  std::string_view first = next_line();
  const std::string_view format = take_word(first);
  if (format != "sym" && format != "asym" && format != "bip") return std::nullopt;
  if (take_word(first) == "dynamic") {
    throw Fault(
        "it is a dynamic KONECT network, whose lines with -1 remove edges. Keep the edges of one "
        "moment, and delete the first line.");
  }
  std::string_view second = next_line();
  take_word(second);
  const auto sources = protocol::number_in<std::uint32_t>(take_word(second));
  const auto targets = protocol::number_in<std::uint32_t>(take_word(second));
  return KonectHead{format == "sym", format == "bip", sources, targets};
}

}  // namespace hopd::import
