// Converts between NumPy's arrays and the library's views.
#pragma once

#include <hopd/ids.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

namespace hopd::python {

namespace nb = nanobind;

using Ids = nb::ndarray<nb::ro, nb::ndim<1>, nb::device::cpu>;

template <class T>
using Values = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
using NumPyOf = nb::ndarray<nb::numpy, T, nb::ndim<1>>;

inline IdView view_of(const Ids& ids) {
  const auto as = [&]<class T>(T /*type*/) {
    return IdView(static_cast<const T*>(ids.data()), ids.size(), ids.stride(0));
  };
  if (ids.stride(0) >= 0) {
    if (ids.dtype() == nb::dtype<std::int64_t>()) return as(std::int64_t{});
    if (ids.dtype() == nb::dtype<std::int32_t>()) return as(std::int32_t{});
    if (ids.dtype() == nb::dtype<std::uint32_t>()) return as(std::uint32_t{});
  }
  throw nb::type_error("ids must be int64, int32 or uint32, in rising addresses");
}

inline nb::capsule capsule_for(std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  return {new Owner(std::move(owner)),
          [](void* kept) noexcept { delete static_cast<Owner*>(kept); }};
}

// Borrows `values`. The NumPy array keeps `owner` alive.
template <class T>
NumPyOf<T> to_numpy(std::span<T> values, std::shared_ptr<const void> owner) {
  return {values.data(), {values.size()}, capsule_for(std::move(owner))};
}

template <class T>
NumPyOf<T> to_numpy(std::vector<T> values) {
  const auto kept = std::make_shared<std::vector<T>>(std::move(values));
  return to_numpy(std::span(*kept), kept);
}

}  // namespace hopd::python
