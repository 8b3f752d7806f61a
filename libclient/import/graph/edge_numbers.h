// Weights and times, as text gives them. All of it throws Fault.
#pragma once

#include <hopd/options.h>

#include <string_view>

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/text/dates.h"

namespace hopd::import {

double weight_in(std::string_view text);

// Integers, until one has a fraction; or dates.
class TimeList {
 public:
  // With a format, all must be dates.
  explicit TimeList(const std::string& date_format = {})
      : date_format_(date_format), dates_(date_format) {}

  void add(std::string_view text);
  bool has_dates() const { return dates_.size() > 0; }
  std::string note() const;  // On the dates.

  AttributeFile attribute(std::string name) &&;
  Times take() &&;

 private:
  void add_float(double time);

  std::string date_format_;
  DateColumn dates_;
  Times numbers_;
};

}  // namespace hopd::import
