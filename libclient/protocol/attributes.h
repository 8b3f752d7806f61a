// What a client and a daemon must agree on about a graph's attributes and splits.
#pragma once

#include <hopd/attribute.h>

#include <array>
#include <optional>
#include <span>

namespace hopd::protocol {

inline constexpr std::size_t kMaxArrays = 4096;
inline constexpr std::size_t kMaxDimensions = 8;
inline constexpr std::uint64_t kMaxRowBytes = 1 << 24;

// Names that start with kOwnPrefix are hopd's own. A split is an int64 array of node numbers.
inline constexpr std::string_view kOwnPrefix = "hopd.";
inline constexpr std::string_view kSplitPrefix = "hopd.split.";

// The numbers that no node of a type has, as uint32 in rising order. Absent if there are none.
inline constexpr std::string_view kUnusedIds = "hopd.unused_ids";

struct DTypeEntry {
  std::string_view name;
  std::uint64_t bytes;
};

// In the order of DType.
inline constexpr std::array<DTypeEntry, 13> kDTypes{{{"bool", 1},
                                                     {"int8", 1},
                                                     {"uint8", 1},
                                                     {"int16", 2},
                                                     {"uint16", 2},
                                                     {"int32", 4},
                                                     {"uint32", 4},
                                                     {"int64", 8},
                                                     {"uint64", 8},
                                                     {"float16", 2},
                                                     {"bfloat16", 2},
                                                     {"float32", 4},
                                                     {"float64", 8}}};

std::optional<DType> dtype_named(std::string_view name);

// These throw hopd::Error.
void check_array_name(std::string_view name);

// Checks the dtype and the shape, and returns the bytes of one row.
std::uint64_t checked_row_bytes(std::string_view name, std::string_view dtype,
                                std::span<const std::uint64_t> shape);

// As checked_row_bytes, for rows that are narrowed to `stored_as` unless that is empty.
std::uint64_t stored_row_bytes(std::string_view name, std::string_view dtype,
                               std::span<const std::uint64_t> shape, std::string_view stored_as);

void check_row_count(std::string_view name, bool of_edges, std::uint64_t rows,
                     std::uint64_t wanted);

}  // namespace hopd::protocol
