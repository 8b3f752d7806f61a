// Features, labels, masks: named arrays with a row for each node, or for each input edge.
#pragma once

#include <hopd/error.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hopd {

// Later releases may add types.
enum class DType : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
};

// Returns NumPy's name for the type, such as "float32" or "bool".
HOPD_API std::string_view name_of(DType dtype);
HOPD_API std::size_t bytes_of(DType dtype);

// Where a daemon keeps an attribute's rows, and where it has found them since it started.
struct Tiers {
  std::uint64_t gpu_bytes = 0;        // On all its GPUs together.
  std::uint64_t host_bytes = 0;       // These two add up to the attribute's stored size.
  std::uint64_t disk_only_bytes = 0;  // A GPU may have copies of such rows too.

  // Reads are counted only while a device lacks some of the rows, and not for a partitioned graph.
  std::uint64_t reads = 0;
  std::uint64_t gpu_hits = 0;

  // The rows that were fetched for the other reads: one for all of a burst's reads of it.
  std::uint64_t host_rows = 0;
  std::uint64_t disk_rows = 0;
};

struct AttributeInfo {
  std::string name{};
  DType dtype = DType::float32;
  std::vector<std::int64_t> shape{};  // shape[0] counts the rows. An edge's row is its id.

  // A daemon reports these, and a load ignores them: see LoadOptions::store.
  std::optional<DType> stored_as{};  // Set only if the rows are kept narrower than `dtype`.
  double largest_error = 0;          // By which that changed a value.
  Tiers tiers{};
};

// Some consecutive rows of an attribute, such as those of one mapped file.
struct AttributePart {
  const void* data = nullptr;
  std::int64_t rows = 0;
};

// Borrows values in host memory: little-endian, row after row, without gaps.
struct AttributeView {
  AttributeInfo info{};
  const void* data = nullptr;
  std::vector<AttributePart> parts{};  // In place of `data`, except for weights and times.
};

}  // namespace hopd
