// What the bindings of the file readers share.
#pragma once

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/io/fault.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/waiting.h"

namespace hopd::python {

using Texts = std::vector<std::string>;
using Paths = std::vector<nb::bytes>;  // A path need not be UTF-8.

inline std::string path_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline Texts paths_of(const Paths& given) {
  Texts paths(given.size());
  std::ranges::transform(given, paths.begin(), path_of);
  return paths;
}

// Returns read(), without the GIL. A Fault becomes an error in `what`.
template <class Read>
auto reading(const std::string& what, Read read) try {
  return without_gil(std::move(read));
} catch (const import::Fault& fault) {
  throw import::error_in(what, fault);
}

// Its type's name, its shape, and its bytes, which it takes.
inline nb::tuple packed(import::AttributeFile& attribute) {
  const auto values = std::make_shared<std::vector<char>>(std::move(attribute.values));
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(values->data()), values->size());
  return nb::make_tuple(std::string(name_of(attribute.info.dtype)), attribute.info.shape,
                        to_numpy(bytes, values));
}

}  // namespace hopd::python
