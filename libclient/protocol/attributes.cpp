#include "libclient/protocol/attributes.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/text.h"

namespace hopd::protocol {

std::optional<DType> dtype_named(std::string_view name) {
  const auto* const found = std::ranges::find(kDTypes, name, &DTypeEntry::name);
  if (found == kDTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypes.begin());
}

void check_array_name(std::string_view name) {
  constexpr std::size_t kMaxLength = 128;
  const bool sound = !name.empty() && name.size() <= kMaxLength && printable(name) == name;
  if (sound && !name.starts_with(kOwnPrefix)) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} cannot name an attribute or a split. Use 1 to {} bytes of printable "
                          "text that do not start with '{}'.",
                          quote(name), kMaxLength, kOwnPrefix));
}

std::uint64_t checked_row_bytes(std::string_view name, std::string_view dtype,
                                std::span<const std::uint64_t> shape) {
  const std::optional<DType> known = dtype_named(dtype);
  if (!known || shape.empty() || shape.size() > kMaxDimensions) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("attribute {} has the type {} and {} dimensions. Give numbers, in 1 to "
                            "{} dimensions.",
                            quote(name), quote(dtype), shape.size(), kMaxDimensions));
  }
  std::uint64_t bytes = kDTypes[static_cast<std::size_t>(*known)].bytes;
  for (const std::uint64_t length : shape.subspan(1)) {
    bytes *= length;
    if (length <= kMaxRowBytes && bytes <= kMaxRowBytes) continue;
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a row of attribute {} has over {} bytes, or a negative length. Split "
                            "it into several.",
                            quote(name), kMaxRowBytes));
  }
  return bytes;
}

std::uint64_t stored_row_bytes(std::string_view name, std::string_view dtype,
                               std::span<const std::uint64_t> shape, std::string_view stored_as) {
  const std::uint64_t given = checked_row_bytes(name, dtype, shape);
  if (stored_as.empty()) return given;
  const DType type = dtype_named(dtype).value_or(DType::boolean);
  const std::uint64_t value_bytes = kDTypes.at(static_cast<std::size_t>(type)).bytes;
  const std::uint64_t columns = given / value_bytes;
  if (type >= DType::float16) {
    if (stored_as == "int8" && columns == 0) return 0;
    // A float32 scale, and then the values, padded to a multiple of its size.
    if (stored_as == "int8") return sizeof(float) + (columns + 3) / 4 * 4;
    if ((stored_as == "float16" || stored_as == "bfloat16") && value_bytes > 2) return 2 * columns;
  }
  throw Error(ErrorCode::invalid_argument,
              fmt::format("attribute {} is {}, and cannot be stored as {}. Floats can be stored as "
                          "bfloat16, float16 or int8, where that is narrower.",
                          quote(name), dtype, quote(stored_as)));
}

void check_row_count(std::string_view name, bool of_edges, std::uint64_t rows,
                     std::uint64_t wanted) {
  if (rows == wanted) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("attribute {} has {} rows, but there are {} {}. Give one row for each{}.",
                          quote(name), static_cast<std::int64_t>(rows), wanted,
                          of_edges ? "edges" : "nodes",
                          of_edges ? " edge as it was given" : ", or state the node count"));
}

}  // namespace hopd::protocol
