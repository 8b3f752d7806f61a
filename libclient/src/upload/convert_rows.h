#pragma once

#include <hopd/attribute.h>

#include <span>

namespace hopd::detail {

enum class Conversion : std::uint8_t {
  within_kind,   // Among floats, or among integers and truth values. No value may change.
  across_kinds,  // No value may change.
  may_round,     // As `across_kinds`, but a float may round to a narrower one.
};

// Appends the values in the type `to`. Throws hopd::Error, naming the attribute, if that is not
// allowed.
void convert_rows(const std::string& name, DType from, std::span<const std::uint8_t> values,
                  DType to, Conversion conversion, std::vector<std::uint8_t>& converted);

}  // namespace hopd::detail
