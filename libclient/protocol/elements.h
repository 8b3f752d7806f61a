#pragma once

#include <hopd/attribute.h>
#include <hopd/ids.h>

#include <cstring>

namespace hopd::protocol {

// Returns use(element), with the element in its own C++ type. It does not support 16-bit floats.
template <class Use>
auto read_element(const AttributeView& view, std::size_t index, Use use) {
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, static_cast<const std::byte*>(view.data) + index * sizeof(T), sizeof(T));
    return use(value);
  };
  switch (view.info.dtype) {
    case DType::int8:
      return as(std::int8_t{});
    case DType::int16:
      return as(std::int16_t{});
    case DType::uint16:
      return as(std::uint16_t{});
    case DType::int32:
      return as(std::int32_t{});
    case DType::uint32:
      return as(std::uint32_t{});
    case DType::int64:
      return as(std::int64_t{});
    case DType::uint64:
      return as(std::uint64_t{});
    case DType::float32:
      return as(float{});
    case DType::float64:
      return as(double{});
    default:
      return as(std::uint8_t{});
  }
}

inline std::vector<std::int64_t> copy_ids(IdView ids) {
  std::vector<std::int64_t> copy(ids.size());
  for (std::size_t i = 0; i < copy.size(); ++i) copy[i] = ids[i];
  return copy;
}

}  // namespace hopd::protocol
