#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libclient/protocol/text.h"

namespace hopd::import {

// This separator stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

// Columns are limited because each costs many times its text in memory.
inline constexpr std::size_t kMostColumns = 1 << 18;

using protocol::lowered;
using protocol::trimmed;

bool is_integer(std::string_view text);
bool is_number(std::string_view text);

// Parses a number that may start with '+'.
template <class Number = double>
std::optional<Number> signed_number_in(std::string_view text) {
  return protocol::number_in<Number>(text.starts_with('+') ? text.substr(1) : text);
}

// Removes the next blank-separated word from `rest` and returns it, or "" at the end.
std::string_view take_word(std::string_view& rest);

// Whether `text` marks a missing value, as "NA" and "NULL" do.
bool means_missing(std::string_view text);

// Whether `text` starts with an error such as #N/A or #DIV/0!.
bool is_spreadsheet_error(std::string_view text);

// Whether `text` has thousands separators, as in 1,234 or 12 345 678.
bool has_thousands_marks(std::string_view text);

// Parses "7.0", "7,0" or "7.00e+00" as 7. NumPy and pandas write whole floats like that.
std::optional<std::uint32_t> whole_float_in(std::string_view text);

// Rewrites a column's decimal commas as points. 1,234 could be either a fraction or a thousand and
// more, so some other number must show that the column's comma is decimal.
class DecimalMarks {
 public:
  // Valid until the next call.
  std::string_view with_point(std::string_view text);

  // Throws Fault if it is still unknown whether the comma is decimal.
  void check() const;

 private:
  std::string text_;
  std::string doubtful_;
  bool has_comma_ = false;
  bool has_point_ = false;
  bool is_shown_ = false;
};

// Splits lines as RFC 4180 says, and trims what is not quoted. Throws Fault.
class FieldSplitter {
 public:
  // The fields are valid until the next call, and only while `line` is.
  const std::vector<std::string_view>& split(std::string_view line, char separator);

  // `field` must come from split(line). Quoted fields are copied, so they lie outside `line`.
  static bool was_quoted(std::string_view field, std::string_view line) {
    return std::less()(field.data(), line.data()) || std::less()(line.end(), field.data());
  }

 private:
  std::string_view take_quoted(std::string_view& rest);

  std::vector<std::string_view> fields_;
  std::deque<std::string> unescaped_;
};

}  // namespace hopd::import
