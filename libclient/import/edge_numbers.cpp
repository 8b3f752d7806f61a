#include "libclient/import/edge_numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "libclient/import/fault.h"
#include "libclient/import/fields.h"

namespace hopd::import {
namespace {

// 2020-01-31, then perhaps T or a space, 23:59, :59, .999999, and Z or an offset.
class DateReader {
 public:
  explicit DateReader(std::string_view text) : rest_(text) {}

  std::optional<std::int64_t> microseconds() {
    namespace chrono = std::chrono;
    const int year = number(4, 9999);
    const int month = after('-', 12);
    const chrono::year_month_day day = chrono::year(year) / month / after('-', 31);
    chrono::microseconds time{};
    if (skip('T') || skip(' ')) {
      time += chrono::hours(number(2, 23));
      time += chrono::minutes(after(':', 59));
      if (skip(':')) time += chrono::seconds(number(2, 60));
      if (skip('.')) time += fraction();
      skip(' ');
      if (!skip('Z') && !rest_.empty()) time -= offset();
    }
    if (failed_ || !rest_.empty() || !day.ok()) return std::nullopt;
    return (chrono::sys_days(day) + time).time_since_epoch().count();
  }

 private:
  bool skip(char wanted) {
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  bool digit_follows() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  int number(int digits, int most) {
    int value = 0;
    for (; digits > 0 && digit_follows(); --digits, rest_.remove_prefix(1)) {
      value = 10 * value + (rest_[0] - '0');
    }
    failed_ |= digits > 0 || value > most;
    return value;
  }

  int after(char separator, int most) {
    failed_ |= !skip(separator);
    return number(2, most);
  }

  // Digits past the sixth must be zeros, or two times could wrongly become equal.
  std::chrono::microseconds fraction() {
    int total = 0;
    failed_ |= !digit_follows();
    for (int unit = 100'000; digit_follows(); unit /= 10) {
      total += unit * number(1, unit > 0 ? 9 : 0);
    }
    return std::chrono::microseconds(total);
  }

  std::chrono::minutes offset() {
    const bool behind = skip('-');
    failed_ |= !behind && !skip('+');
    int minutes = 60 * number(2, 23);
    if (skip(':') || digit_follows()) minutes += number(2, 59);
    return std::chrono::minutes(behind ? -minutes : minutes);
  }

  std::string_view rest_;
  bool failed_ = false;
};

double as_exact_float(std::int64_t time) {
  if (static_cast<long double>(static_cast<double>(time)) == time) return static_cast<double>(time);
  throw Fault(
      fmt::format("the time {} is no exact float64, and other times have fractions. Write "
                  "them all as whole numbers of a smaller unit.",
                  time));
}

}  // namespace

double weight_in(std::string_view text) {
  const std::optional<double> weight = signed_number_in<double>(text);
  if (weight && std::isfinite(*weight) && *weight >= 0) return *weight;
  throw Fault(fmt::format("the weight {} is not a finite number of 0 or more. Correct it.",
                          protocol::quote(text)));
}

bool is_date(std::string_view text) { return DateReader(text).microseconds().has_value(); }

void TimeList::add(std::string_view text) {
  std::optional<std::int64_t> whole = signed_number_in<std::int64_t>(text);
  const std::optional<double> number =
      is_integer(text) ? std::nullopt : signed_number_in<double>(text);
  const bool is_text = !whole && !number;
  if (is_text) whole = DateReader(text).microseconds();
  if (!whole && !(number && std::isfinite(*number))) {
    throw Fault(
        fmt::format("the time {} is no int64, no finite float, and no date such as "
                    "2020-01-31 or 2020-01-31T23:59:59.999999Z. Correct it.",
                    protocol::quote(text)));
  }
  ++(is_text ? dates_ : numbers_);
  if (dates_ > 0 && numbers_ > 0) throw Fault("the times mix dates and numbers. Write one kind.");
  if (auto* const integers = std::get_if<std::vector<std::int64_t>>(&times_);
      integers != nullptr && whole) {
    integers->push_back(*whole);
  } else {
    add_float(whole ? as_exact_float(*whole) : number.value_or(0));
  }
}

AttributeFile TimeList::attribute(std::string name) const {
  const DType dtype = times_.index() == 0 ? DType::int64 : DType::float64;
  return std::visit(
      [&](const auto& times) { return AttributeFile::of(std::move(name), dtype, times); }, times_);
}

void TimeList::add_float(double time) {
  if (const auto* const integers = std::get_if<std::vector<std::int64_t>>(&times_)) {
    std::vector<double> floats(integers->size());
    std::ranges::transform(*integers, floats.begin(), as_exact_float);
    times_ = std::move(floats);
  }
  std::get<std::vector<double>>(times_).push_back(time);
}

}  // namespace hopd::import
