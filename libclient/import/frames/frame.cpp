#include "libclient/import/frames/frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/rules/features.h"
#include "libclient/import/graph/edge_numbers.h"
#include "libclient/import/io/fault.h"
#include "libclient/protocol/array_names.h"
#include "libclient/protocol/elements.h"

namespace hopd::import {
namespace {

[[noreturn]] void refuse_column(const Column& column, const std::string& fault) {
  throw Fault(fmt::format("column {} {}", protocol::quote(column.name), fault));
}

// Every whole number below the result is exact in the float type `dtype`.
double exact_below(DType dtype) {
  return std::ldexp(1, dtype == DType::float64 ? 53 : dtype == DType::float32 ? 24 : 11);
}

}  // namespace

double Column::number_at(std::size_t at) const {
  if (is_missing(at)) return NAN;
  if (numbers.info.dtype != DType::float16) {
    return protocol::read_element(numbers.view(), at,
                                  [](auto value) { return static_cast<double>(value); });
  }
  return static_cast<float>(static_cast<const kernels::Float16*>(numbers.view().data)[at]);
}

void Column::check_ids() const {
  const char* const remedy = "Give integers or strings, and drop the rows that lack one.";
  if (!fault.empty() || has_dates() ||
      (!texts && numbers.info.dtype == DType::boolean && size() > 0))
    refuse_column(*this,
                  fmt::format("{}, which is no id. {}",
                              fault.empty() ? "holds a date or a truth value" : fault, remedy));
  if (!texts && numbers.info.shape.size() > 1)
    refuse_column(*this, "holds lists. Give one id a row.");
  if (has_integers() && missing.empty()) return;
  const double limit = has_integers() ? INFINITY : exact_below(numbers.info.dtype);
  for (std::size_t row = 0; row < size(); ++row) {
    const double number = texts ? 0 : number_at(row);
    if (texts ? !(*texts)[row].empty() : std::abs(number) < limit && number == std::floor(number))
      continue;
    refuse_column(*this, fmt::format("holds {} in row {}, which is no id. {}",
                                     texts || is_missing(row) ? "nothing" : fmt::to_string(number),
                                     row, remedy));
  }
}

std::optional<std::uint32_t> Column::node_at(std::size_t row) const {
  const double number = texts ? -1 : number_at(row);
  if (number < 0 || number >= protocol::kMaxNodes) return std::nullopt;
  return static_cast<std::uint32_t>(number);
}

std::string Column::id_at(std::size_t row) const {
  if (texts) return (*texts)[row];
  if (!has_integers()) return fmt::to_string(static_cast<std::int64_t>(number_at(row)));
  return protocol::read_element(numbers.view(), row, [](auto id) { return fmt::to_string(id); });
}

AttributeFile Column::attribute() && {
  if (!fault.empty()) refuse_column(*this, fault + ". Convert it, or leave it out.");
  if (texts) refuse_column(*this, "is not numbers. Encode it, or leave it out.");
  numbers.info.name = name;
  if (std::ranges::count(missing, true) == 0) return std::move(numbers);
  if (has_dates()) refuse_column(*this, "lacks a date. Correct it.");
  std::vector<double> values(missing.size());
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = number_at(at);
  return AttributeFile::of(name, DType::float64, values, numbers.info.shape);
}

AttributeFile Column::times(const std::string& date_format) && {
  const bool is_written = texts || (!date_format.empty() && has_integers() && !has_dates());
  if (!is_written || !fault.empty()) return std::move(*this).attribute();
  TimeList list(date_format);
  for (std::size_t row = 0; row < size(); ++row)
    list.add(is_missing(row) ? "" : protocol::trimmed(id_at(row)));
  return std::move(list).attribute(name);
}

Column Frame::column(std::size_t place) const {
  Column column = decode(place);
  column.name = names.at(place);
  return column;
}

}  // namespace hopd::import
