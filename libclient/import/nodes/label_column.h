// One column of text, as labels.
#pragma once

#include <map>

#include "libclient/import/nodes/attribute_table.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {

// Labels become integers, or else floats, or else classes numbered in sorted order. Throws Fault.
class LabelColumn {
 public:
  // `name` labels the column in messages.
  explicit LabelColumn(std::string name) : name_(std::move(name)) {}

  void add(std::string_view cell);
  bool has(std::string_view label) const { return rows_by_label_.contains(label); }

  // A missing label is -1 or NaN. The result's note describes the classes, if there are any.
  AttributeTable take() &&;

 private:
  void number_truth_values();
  void refuse_words_among_numbers() const;

  std::string name_;
  DecimalMarks marks_;
  std::map<std::string, std::vector<std::size_t>, std::less<>> rows_by_label_;
  std::size_t count_ = 0;
};

}  // namespace hopd::import
