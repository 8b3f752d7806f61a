#include "libclient/import/text/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "libclient/import/io/fault.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

bool separates(char c, char separator) {
  return separator == kBlanks ? is_blank(c) : c == separator;
}

void skip_padding(std::string_view& rest, char separator) {
  const auto pads = [&](char c) { return is_blank(c) && (separator == kBlanks || c != separator); };
  while (!rest.empty() && pads(rest.front())) rest.remove_prefix(1);
}

}  // namespace

bool is_integer(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

bool is_number(std::string_view text) {
  // The words "inf" and "nan" may be names.
  return text.find_first_of("0123456789") != std::string_view::npos && signed_number_in(text);
}

std::string_view take_word(std::string_view& rest) {
  skip_padding(rest, kBlanks);
  const std::string_view word = rest.substr(0, std::ranges::find_if(rest, is_blank) - rest.begin());
  rest.remove_prefix(word.size());
  return word;
}

std::string_view DecimalMarks::with_point(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma != std::string_view::npos) {
    text_ = text;
    text_[comma] = '.';
    if (!is_number(text_)) return text;
    const bool could_group = comma >= 1 && comma <= 3 && text[0] != '0' &&
                             text.size() == comma + 4 && is_integer(text.substr(comma + 1));
    if (could_group && doubtful_.empty()) doubtful_ = text;
    is_shown_ |= !could_group;
    has_comma_ = true;
  } else if (text.find('.') != std::string_view::npos && is_number(text)) {
    has_point_ = true;
  }
  if (has_comma_ && has_point_) {
    throw Fault(
        fmt::format("the numbers up to {} have both points and commas. Write them with one decimal "
                    "mark, and without thousands.",
                    protocol::quote(text)));
  }
  return comma != std::string_view::npos ? text_ : text;
}

void DecimalMarks::check() const {
  if (doubtful_.empty() || is_shown_) return;
  throw Fault(
      fmt::format("the comma in {} could be decimal, or set thousands apart. Write the numbers "
                  "with a point, and without thousands.",
                  protocol::quote(doubtful_)));
}

bool means_missing(std::string_view text) {
  constexpr std::size_t kLongest = 4;
  if (text.size() > kLongest) return is_spreadsheet_error(text);
  constexpr std::array<std::string_view, 10> kMissing{"NA",   "N/A",  "n/a",  "NaN", "nan",
                                                      "NULL", "null", "None", "\\N", "<NA>"};
  return is_spreadsheet_error(text) || std::ranges::find(kMissing, text) != kMissing.end();
}

bool is_spreadsheet_error(std::string_view text) {
  constexpr std::array<std::string_view, 7> kErrors{"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                                    "#NAME?", "#NUM!",   "#NULL!"};
  return text.starts_with('#') && std::ranges::any_of(kErrors, [&](std::string_view each) {
           return text.starts_with(each);
         });
}

bool has_thousands_marks(std::string_view text) {
  const std::size_t first = text.find_first_not_of("0123456789");
  if (first < 1 || first > 3) return false;
  for (text.remove_prefix(first); !text.empty(); text.remove_prefix(3)) {
    constexpr std::array<std::string_view, 6> kMarks{",", ".", " ", "'", "\u00a0", "\u202f"};
    const auto* const mark =
        std::ranges::find_if(kMarks, [&](std::string_view each) { return text.starts_with(each); });
    if (mark == kMarks.end()) return false;
    text.remove_prefix(mark->size());
    if (text.find_first_not_of("0123456789") < 3 || text.size() < 3) return false;
  }
  return true;
}

std::optional<std::uint32_t> whole_float_in(std::string_view text) {
  // Three zeros after either mark may be a thousand.
  if (text.size() <= 7 && (text.ends_with(",000") || text.ends_with(".000")) && text[0] != '0')
    return std::nullopt;
  if (const std::size_t comma = text.find(','); comma != std::string_view::npos) {
    return whole_float_in(std::string(text)
                              .replace(comma, 1, ".")
                              .substr(0, text.rfind(',') == comma ? text.size() : 0));
  }
  const double real = protocol::number_in<double>(text).value_or(-1);
  const bool whole = real >= 0 && real < UINT32_MAX && real == std::floor(real);
  // R writes 100000 as 1e+05, but 1e5 may be a name.
  if (!whole || text.find_first_of(".+") == std::string_view::npos) return std::nullopt;
  return static_cast<std::uint32_t>(real);
}

const std::vector<std::string_view>& FieldSplitter::split(std::string_view line, char separator) {
  fields_.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  for (std::string_view rest = line;; rest.remove_prefix(1)) {
    if (fields_.size() == kMostColumns) {
      throw Fault(
          fmt::format("the row has over {} columns. Write one edge or node a line; or if it lists "
                      "a node's targets, pass `format adjacency`."_marked,
                      kMostColumns));
    }
    skip_padding(rest, separator);
    // In blank-separated text, a lone '#' starts a comment, and a dict holds NetworkX's attributes.
    const bool remark = fields_.size() >= 2 && (rest.starts_with("# ") || rest.starts_with("{'") ||
                                                rest.starts_with("{}"));
    if (separator == kBlanks && (rest.empty() || remark)) break;
    if (rest.starts_with('"')) {
      fields_.push_back(take_quoted(rest));
      if (separator != kBlanks) skip_padding(rest, separator);
      if (!rest.empty() && !separates(rest.front(), separator)) {
        throw Fault(R"(text follows a closing quote. Write a quote inside quotes as "".)");
      }
    } else {
      std::size_t size = 0;
      while (size < rest.size() && !separates(rest[size], separator)) ++size;
      fields_.push_back(trimmed(rest.substr(0, size)));
      rest.remove_prefix(size);
    }
    if (rest.empty()) break;
  }
  return fields_;
}

std::string_view FieldSplitter::take_quoted(std::string_view& rest) {
  std::string& field = unescaped_.emplace_back();
  while (true) {
    const std::size_t close = rest.find('"', 1);
    if (close == std::string_view::npos) {
      throw Fault("a quote is not closed. Close it.");
    }
    field += rest.substr(1, close - 1);
    rest.remove_prefix(close + 1);
    if (!rest.starts_with('"')) return field;
    field += '"';
  }
}

}  // namespace hopd::import
