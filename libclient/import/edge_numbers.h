// Weights and times, as text gives them. All of it throws Fault.
#pragma once

#include <hopd/options.h>

#include <string_view>

#include "libclient/import/graph_file.h"

namespace hopd::import {

double weight_in(std::string_view text);
bool is_date(std::string_view text);

// Integers, until one has a fraction; or ISO 8601 dates, as microseconds since 1970 in UTC.
class TimeList {
 public:
  void add(std::string_view text);
  AttributeFile attribute(std::string name) const;
  Times take() && { return std::move(times_); }
  bool has_dates() const { return dates_ > 0; }

 private:
  void add_float(double time);

  Times times_;
  std::uint64_t dates_ = 0;
  std::uint64_t numbers_ = 0;
};

}  // namespace hopd::import
