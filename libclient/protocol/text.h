// Formats text for errors, logs and tables, and parses the numbers that users write.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hopd::protocol {

// Safe for a terminal or a log: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

// Makes another process's error message printable, but keeps the marks around its options.
std::string printable_message(const std::string& marked);

// Printable, in single quotes, and cut if long.
std::string quote(std::string_view text);

bool is_utf8(std::string_view text);

// The number that all of `text` spells in decimal, if it fits.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// "1.5 GiB"
std::string byte_size(std::uint64_t bytes);

// "GPU-d867b51f-ce1f-...", as nvidia-smi writes it.
std::string gpu_name(std::span<const std::uint8_t> uuid);

// Without the spaces, tabs and carriage returns at its ends.
inline std::string_view trimmed(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

// Changes only ASCII letters.
std::string lowered(std::string_view text);

}  // namespace hopd::protocol
