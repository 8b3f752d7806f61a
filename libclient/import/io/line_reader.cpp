#include "libclient/import/io/line_reader.h"

#include <fmt/format.h>

namespace hopd::import {

std::optional<std::string_view> LineReader::next() {
  ++number_;
  std::string_view rest = input_.peek(1);
  if (rest.empty()) return std::nullopt;
  const std::uint64_t most = input_.limits().line_bytes;
  std::size_t size = 0;
  unsigned char all_bits = 0;
  for (std::size_t held = 0; held < rest.size() && size <= most;) {
    for (; size < rest.size() && rest[size] != '\n' && rest[size] != '\r' && rest[size] != '\0';
         ++size)
      all_bits |= rest[size];
    if (size + 1 < rest.size()) break;
    held = rest.size();
    rest = input_.peek(held + 1);
  }
  if (size > most) {
    throw Fault(
        fmt::format("the line is longer than {} bytes. Put each entry on its own line, or raise "
                    "limits.line_bytes in the daemon's configuration.",
                    most));
  }
  if (size < rest.size() && rest[size] == '\0') {
    throw Fault(
        "this is not text in UTF-8. Name its encoding with `encoding`, or give one of the formats "
        "that 'hopctl load --help' lists."_marked);
  }
  input_.skip(std::min(size + (rest.substr(size).starts_with("\r\n") ? 2 : 1), rest.size()));
  std::string_view line = rest.substr(0, size);
  // DOS ends a file with Ctrl-Z.
  if (line == "\x1a") return "";
  if (all_bits < 0x80) return line;
  // Files that were joined have a byte order mark in the middle too.
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
  if (!protocol::is_utf8(line)) {
    throw Fault(
        "this is not UTF-8. Name the text's encoding with `encoding`, such as cp1252."_marked);
  }
  return line;
}

}  // namespace hopd::import
