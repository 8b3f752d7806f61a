// Dates as people write them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libclient/import/text/id_table.h"

namespace hopd::import {

bool is_date(std::string_view text);

// Converts NumPy's datetime64 in `unit`, such as "D" or "ns". Throws Fault unless all are exact.
void to_microseconds(std::vector<std::int64_t>& times, const std::string& unit);

// One column's dates, as microseconds since 1970. Dates without an offset are in UTC. Whether
// 03/04/2021 is in March or in April follows from the other dates. Failures throw Fault.
class DateColumn {
 public:
  // `format` is as for strptime. Without one, each date may have any of the usual spellings.
  explicit DateColumn(const std::string& format = {});

  // False if `text` is no date.
  bool add(std::string_view text);

  std::size_t size() const { return times_.size(); }

  // Returns text for a note, such as ", day first", or "" if the dates did not settle the order.
  std::string order_found() const;

  std::vector<std::int64_t> take() &&;

 private:
  // A date's value if it is read day first, month first and year first.
  using Readings = std::array<std::optional<std::int64_t>, 3>;

  struct OpenDate {
    std::size_t row;
    Readings readings;
  };

  // Caches the parsed value of the day, or of the time of day, in ISO dates.
  struct Memo {
    IdTable<std::string> texts;
    std::vector<std::optional<std::int64_t>> microseconds;

    std::optional<std::int64_t>& of(std::string_view text);
  };

  bool parse(std::string_view text);
  bool add_as(std::size_t spelling);
  bool add_in(const std::string& format);

  std::string format_;
  std::string text_;
  std::vector<std::size_t> met_spellings_;
  std::array<bool, 3> possible_orders_{true, true, true};
  std::vector<OpenDate> open_dates_;  // Dates that are still ambiguous.
  std::string first_open_text_;
  Memo days_;
  Memo times_of_day_;
  std::vector<std::int64_t> times_;
};

}  // namespace hopd::import
