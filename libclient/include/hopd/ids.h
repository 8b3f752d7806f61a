#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>

namespace hopd {

template <class T>
concept IdType = std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

// Borrows 32-bit or 64-bit integers in host memory: a vector, an array, a span, or a braced list
// written in the call itself.
class IdView {
 public:
  IdView() = default;

  // `stride` counts elements: 2 reads one column of an [E, 2] array.
  template <IdType T>
  IdView(const T* data, std::size_t size, std::size_t stride = 1)
      : data_(data),
        size_(size),
        stride_(stride),
        width_(sizeof(T)),
        signed_(std::is_signed_v<T>) {}

  template <std::ranges::contiguous_range Range>
    requires IdType<std::ranges::range_value_t<Range>>
  IdView(const Range& ids) : IdView(std::ranges::data(ids), std::ranges::size(ids)) {}

  IdView(std::initializer_list<std::int64_t> ids) : IdView(std::span(ids.begin(), ids.end())) {}

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const void* data() const { return data_; }
  std::size_t stride() const { return stride_; }
  std::size_t element_bytes() const { return width_; }
  bool is_signed() const { return signed_; }

  std::int64_t operator[](std::size_t i) const {
    if (width_ == 8) return read<std::int64_t>(i);
    return signed_ ? std::int64_t{read<std::int32_t>(i)} : std::int64_t{read<std::uint32_t>(i)};
  }

 private:
  template <class T>
  T read(std::size_t i) const {
    T value;
    std::memcpy(&value, static_cast<const std::byte*>(data_) + i * stride_ * sizeof(T), sizeof(T));
    return value;
  }

  const void* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t stride_ = 1;
  std::size_t width_ = 8;
  bool signed_ = true;
};

// Nodes of one type in a typed graph. Each type numbers its nodes from 0.
struct TypedIds {
  std::string type{};
  IdView ids{};
};

}  // namespace hopd
