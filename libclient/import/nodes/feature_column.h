// One column of a text table, as features.
#pragma once

#include "libclient/import/text/fields.h"

namespace hopd::import {

// Parses "true" or "false", ignoring case.
std::optional<bool> truth_in(std::string_view text);

// Throws Fault, naming `column`.
float float_in(std::string_view text, const std::string& column);

// The cells must be all numbers, all vectors of one length, or all words. Any may be missing.
class FeatureColumn {
 public:
  // `label` names the column in messages. If the user asked for the column, words are an error.
  FeatureColumn(std::string label, bool is_wanted)
      : label_(std::move(label)), is_wanted_(is_wanted) {}

  // Throws Fault.
  void add(std::string_view cell, std::uint64_t line, DecimalMarks& marks);

  // Returns the floats a row: 0 if the column has no number and the user did not ask for it.
  std::size_t width() const { return is_wanted_ ? std::max<std::size_t>(width_, 1) : width_; }

  // The cell 0,1 could be a tenth or a vector of two bits. Only a cell such as 2,5 settles it.
  bool shows_decimal_comma() const { return shows_decimal_comma_; }
  void refuse_pairs_of_bits() const;  // Throws Fault if any cell was like 0,1.

  // Writes the row's floats at `to`, and returns the end of what it wrote.
  char* write(std::size_t row, char* to) const;

 private:
  bool append(std::string_view cell, DecimalMarks& marks);
  [[noreturn]] void refuse_word() const;

  std::string label_;
  bool is_wanted_;
  std::size_t width_ = 0;        // 0 until a cell holds a number.
  std::size_t rows_before_ = 0;  // The missing cells before the first number.
  std::vector<float> values_;
  std::string word_;  // The first cell that is no number.
  std::uint64_t word_line_ = 0;
  bool has_pair_of_bits_ = false;
  bool shows_decimal_comma_ = false;
};

}  // namespace hopd::import
