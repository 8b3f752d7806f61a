#include "libclient/protocol/text.h"

#include <boost/locale/utf.hpp>
#include <fmt/format.h>
#include <hopd/error.h>

#include <array>

namespace hopd::protocol {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

// C0 and C1 controls, and the marks that reorder text on screen.
bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* next = at;
    const utf::code_point code = Utf8::decode(next, text.end());
    if (!utf::is_valid_codepoint(code) || steers_terminal(code)) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
    } else {
      safe.append(at, next);
      at = next;
    }
  }
  return safe;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kMaxShown = 200;
  return fmt::format("'{}{}'", printable(text.substr(0, kMaxShown)),
                     text.size() > kMaxShown ? "..." : "");
}

bool is_utf8(std::string_view text) {
  for (const auto* at = text.begin(); at != text.end();) {
    if (!utf::is_valid_codepoint(Utf8::decode(at, text.end()))) return false;
  }
  return true;
}

std::string byte_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024; value /= 1024) ++unit;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string gpu_name(std::span<const std::uint8_t> uuid) {
  std::string name = "GPU";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    name += fmt::format("{}{:02x}", starts_group ? "-" : "", uuid[i]);
  }
  return name;
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string printable_message(const std::string& marked) {
  std::vector<std::string> parts = message_parts(marked);
  for (std::string& part : parts) part = printable(part);
  return fmt::to_string(fmt::join(parts, {&kOptionMark, 1}));
}

}  // namespace hopd::protocol
