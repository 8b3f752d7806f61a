#include "libclient/protocol/amount.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <string>

namespace hopd::protocol {

std::optional<Amount> Amount::parse(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !(value >= 0)) return std::nullopt;
  std::string unit(end, text.data() + text.size());
  std::erase(unit, ' ');
  if (unit == "%") return value <= 100 ? std::optional(percent(value)) : std::nullopt;

  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::map<std::string, double> units{
      {"", 1},         {"b", 1},        {"kb", 1e3},     {"mb", 1e6},    {"gb", 1e9},
      {"tb", 1e12},    {"k", 0x1p10},   {"m", 0x1p20},   {"g", 0x1p30},  {"t", 0x1p40},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const auto scale = units.find(unit);
  if (scale == units.end() || value * scale->second > 0x1p60) return std::nullopt;
  return Amount(value * scale->second, false);
}

}  // namespace hopd::protocol
