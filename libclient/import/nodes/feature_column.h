// One column of a text table, as features.
#pragma once

#include "libclient/import/text/fields.h"

namespace hopd::import {

// "True" or "false", in any case.
std::optional<bool> truth_in(std::string_view text);

// Throws Fault, naming `column`.
float float_in(std::string_view text, const std::string& column);

// Its cells are all numbers, all vectors of one length, or all words. Any may be missing.
class FeatureColumn {
 public:
  // `label` names it in messages. One that the user asked for may not be words.
  FeatureColumn(std::string label, bool is_wanted)
      : label_(std::move(label)), is_wanted_(is_wanted) {}

  // Throws Fault.
  void add(std::string_view cell, std::uint64_t line, DecimalMarks& marks);

  // The floats in a row: none if it has no number, and no one asked for it.
  std::size_t width() const { return is_wanted_ ? std::max<std::size_t>(width_, 1) : width_; }

  // A cell such as 0,1 is a tenth or a vector of two. Only another, such as 2,5, can tell.
  bool shows_decimal_comma() const { return shows_decimal_comma_; }
  void refuse_pairs_of_bits() const;  // Throws Fault if it has any.

  // Returns their end.
  char* write(std::size_t row, char* to) const;

 private:
  bool append(std::string_view cell, DecimalMarks& marks);
  [[noreturn]] void refuse_word() const;

  std::string label_;
  bool is_wanted_;
  std::size_t width_ = 0;        // Until a cell has shown it.
  std::size_t rows_before_ = 0;  // That cell. All of them are missing.
  std::vector<float> values_;
  std::string word_;  // The first.
  std::uint64_t word_line_ = 0;
  bool has_pair_of_bits_ = false;
  bool shows_decimal_comma_ = false;
};

}  // namespace hopd::import
