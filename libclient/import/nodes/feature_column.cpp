#include "libclient/import/nodes/feature_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "libclient/import/io/fault.h"

namespace hopd::import {
namespace {

constexpr std::string_view kBetweenEntries = ",;| \t\n";

// Accountants write a negative number as (12.5) or (12,5).
bool is_accountants_negative(std::string_view text) {
  return text.find(' ') == std::string_view::npos && std::ranges::count(text, ',') <= 1 &&
         !text.ends_with(",)");
}

bool is_bracketed(std::string_view text) {
  return (text.starts_with('[') && text.ends_with(']')) ||
         (text.starts_with('(') && text.ends_with(')') && !is_accountants_negative(text));
}

// Matches numbers such as 1,234,567 and 1.234,5.
bool has_grouped_digits(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t last = text.find_last_of(".,");
  const bool marks_differ = last != std::string_view::npos && text.find(text[last]) == last;
  return !text.starts_with('0') &&
         (has_thousands_marks(text) || (marks_differ && has_thousands_marks(text.substr(0, last))));
}

}  // namespace

std::optional<bool> truth_in(std::string_view text) {
  if (text.size() != 4 && text.size() != 5) return std::nullopt;
  const std::string word = lowered(text);
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

float float_in(std::string_view text, const std::string& column) {
  const std::optional<double> value = signed_number_in(text);
  if (value && (!std::isfinite(*value) || std::abs(*value) <= std::numeric_limits<float>::max()))
    return static_cast<float>(*value);
  throw Fault(fmt::format("column {} holds {}, which is no float32. Write a number, or nan.",
                          column, protocol::quote(text)));
}

void FeatureColumn::add(std::string_view cell, std::uint64_t line, DecimalMarks& marks) {
  if (cell.empty() || ((cell[0] < '0' || cell[0] > '9') && means_missing(cell))) {
    values_.insert(values_.end(), width_, NAN);
    rows_before_ += width_ == 0 ? 1 : 0;
    return;
  }
  const std::size_t before = values_.size();
  if (!append(cell, marks)) {
    values_.resize(before);
    if (word_line_ == 0) std::tie(word_, word_line_) = std::pair(cell, line);
    if (width_ > 0 || is_wanted_) refuse_word();
    return;
  }
  if (word_line_ != 0) refuse_word();
  const std::size_t added = values_.size() - before;
  if (width_ == 0) width_ = added;
  if (added == width_) return;
  throw Fault(fmt::format("column {} holds {} number(s) here, but {} above. Give each row as many.",
                          label_, added, width_));
}

// Returns false if the cell is neither a number nor a vector.
bool FeatureColumn::append(std::string_view cell, DecimalMarks& marks) {
  const auto append_one = [&](std::string_view text) {
    if (const std::optional<bool> truth = truth_in(text)) text = *truth ? "1" : "0";
    const std::optional<double> value = signed_number_in(text);
    if (!value) return false;
    const bool fits = std::abs(*value) <= std::numeric_limits<float>::max();
    values_.push_back(fits ? static_cast<float>(*value) : float_in(text, label_));
    return true;
  };
  if (const std::string_view number = marks.with_point(cell); append_one(number)) {
    const bool is_pair = cell.size() == 3 && cell[1] == ',' &&
                         cell.find_first_not_of("01,") == std::string_view::npos;
    has_pair_of_bits_ |= is_pair;
    shows_decimal_comma_ |= number.data() != cell.data() && !is_pair;
    return true;
  }
  if (has_grouped_digits(cell)) {
    throw Fault(fmt::format(
        "column {} holds {}. Write a number without thousands marks, or a vector in brackets.",
        label_, protocol::quote(cell)));
  }
  if (is_bracketed(cell)) cell = cell.substr(1, cell.size() - 2);
  const std::size_t before = values_.size();
  while (!cell.empty()) {
    const std::string_view entry = cell.substr(0, cell.find_first_of(kBetweenEntries));
    if (!entry.empty() && !append_one(entry)) return false;
    cell.remove_prefix(std::min(entry.size() + 1, cell.size()));
  }
  return values_.size() > before;
}

void FeatureColumn::refuse_word() const {
  throw Fault(
      fmt::format("column {} holds {}, which is no number. Correct it, or name the other columns "
                  "with `feature-columns`."_marked,
                  label_, protocol::quote(word_)),
      "", word_line_);
}

void FeatureColumn::refuse_pairs_of_bits() const {
  if (!has_pair_of_bits_) return;
  throw Fault(fmt::format(
      "in column {}, a cell such as 0,1 could be one number or two. Write 0.1, or [0,1].", label_));
}

char* FeatureColumn::write(std::size_t row, char* to) const {
  for (std::size_t i = 0; i < width(); ++i, to += sizeof(float)) {
    const float value = row < rows_before_ ? NAN : values_[(row - rows_before_) * width_ + i];
    std::memcpy(to, &value, sizeof value);
  }
  return to;
}

}  // namespace hopd::import
