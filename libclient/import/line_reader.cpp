#include "libclient/import/line_reader.h"

#include <fmt/format.h>

#include "libclient/import/unpack.h"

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
        "this is not text. Give text, or one of the formats that 'hopctl load --help' lists.");
  }
  input_.skip(std::min(size + (rest.substr(size).starts_with("\r\n") ? 2 : 1), rest.size()));
  std::string_view line = rest.substr(0, size);
  // DOS ends a file so.
  if (line == "\x1a") return "";
  if (all_bits < 0x80) return line;
  // Files that were joined have a byte order mark in the middle too.
  if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
  const bool is_utf8 = protocol::is_utf8(line);
  has_utf8_ |= is_utf8;
  if (!is_utf8) line = converted_ = from_windows_1252(line);
  if (has_utf8_ && has_guessed()) {
    throw Fault(
        "only some of the lines so far are UTF-8. Save all in one encoding, or name it with "
        "--encoding.");
  }
  return line;
}

}  // namespace hopd::import
