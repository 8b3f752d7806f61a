#include "libclient/protocol/text.h"

#include <fmt/format.h>

#include <array>

namespace hopd::protocol {
namespace {

struct Character {
  char32_t code;
  std::size_t bytes;  // 0 if the text does not start with valid UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  const std::size_t bytes = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (lead < 0xc0 || lead > 0xf4 || text.size() < bytes) return {};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = (code << 6) | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  if (code < kLeast[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return {code, bytes};
}

// C0 and C1 controls, and the marks that reorder text on screen.
bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character next = first_character(text);
    if (next.bytes == 0 || steers_terminal(next.code)) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    } else {
      safe += text.substr(0, next.bytes);
      text.remove_prefix(next.bytes);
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
  while (!text.empty()) {
    const std::size_t bytes = first_character(text).bytes;
    if (bytes == 0) return false;
    text.remove_prefix(bytes);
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

}  // namespace hopd::protocol
