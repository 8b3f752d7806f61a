// Features, labels, masks: named arrays with a row for each node, or for each input edge.
#pragma once

#include <hopd/error.h>

#include <cstddef>
#include <cstdint>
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

struct AttributeInfo {
  std::string name{};
  DType dtype = DType::float32;
  std::vector<std::int64_t> shape{};  // shape[0] counts the rows. An edge's row is its id.
};

// Borrows values in host memory: little-endian, row after row, without gaps.
struct AttributeView {
  AttributeInfo info{};
  const void* data = nullptr;
};

}  // namespace hopd
