// Parses weights and times from text. Failures throw Fault.
#pragma once

#include <hopd/options.h>

#include <string_view>

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/text/dates.h"

namespace hopd::import {

double weight_in(std::string_view text);

// A column of times. They are dates, or else integers that all become floats once one is a float.
class TimeList {
 public:
  // If `date_format` is given, every time must be a date.
  explicit TimeList(const std::string& date_format = {})
      : date_format_(date_format), dates_(date_format) {}

  void add(std::string_view text);
  bool has_dates() const { return dates_.size() > 0; }
  std::string note() const;  // Tells the user how the dates were read.

  AttributeFile attribute(std::string name) &&;
  Times take() &&;

 private:
  void add_float(double time);

  std::string date_format_;
  DateColumn dates_;
  Times numbers_;
};

}  // namespace hopd::import
