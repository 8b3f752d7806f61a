#include "libclient/import/graph/edge_numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "libclient/import/io/fault.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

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

void TimeList::add(std::string_view text) {
  if (has_dates() && dates_.add(text)) return;
  const bool may_be_number = date_format_.empty();
  const std::optional<std::int64_t> whole =
      may_be_number ? signed_number_in<std::int64_t>(text) : std::nullopt;
  const double number =
      may_be_number && !whole && !is_integer(text) ? signed_number_in(text).value_or(NAN) : NAN;
  auto* const integers = std::get_if<std::vector<std::int64_t>>(&numbers_);
  if (whole && integers != nullptr) {
    integers->push_back(*whole);
  } else if (whole || std::isfinite(number)) {
    add_float(whole ? as_exact_float(*whole) : number);
  } else if (!dates_.add(text)) {
    throw Fault(
        may_be_number
            ? fmt::format("the time {} is no int64, no finite float, and no date such as "
                          "2020-01-31T23:59:59Z or 31 Jan 2020. Correct it, or spell the dates out "
                          "with `date-format`."_marked,
                          protocol::quote(text))
            : fmt::format("the time {} does not match `date-format` {}. Correct either."_marked,
                          protocol::quote(text), protocol::quote(date_format_)));
  }
  if (has_dates() && (integers == nullptr || !integers->empty()))
    throw Fault("the times mix dates and numbers. Write one kind.");
}

std::string TimeList::note() const {
  return fmt::format("dates{} taken as microseconds since 1970, in UTC",
                     dates_.order_found().empty() ? "" : dates_.order_found() + ",");
}

Times TimeList::take() && { return has_dates() ? std::move(dates_).take() : std::move(numbers_); }

AttributeFile TimeList::attribute(std::string name) && {
  const bool are_dates = has_dates();
  const Times times = std::move(*this).take();
  const DType dtype = times.index() == 0 ? DType::int64 : DType::float64;
  AttributeFile file = std::visit(
      [&](const auto& values) { return AttributeFile::of(std::move(name), dtype, values); }, times);
  file.has_dates = are_dates;
  return file;
}

void TimeList::add_float(double time) {
  if (const auto* const integers = std::get_if<std::vector<std::int64_t>>(&numbers_)) {
    std::vector<double> floats(integers->size());
    std::ranges::transform(*integers, floats.begin(), as_exact_float);
    numbers_ = std::move(floats);
  }
  std::get<std::vector<double>>(numbers_).push_back(time);
}

}  // namespace hopd::import
