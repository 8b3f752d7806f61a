// What the bindings of a load and of an update share.
#pragma once

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/io/fault.h"
#include "libclient/protocol/attributes.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/waiting.h"

namespace hopd::python {

using Texts = std::vector<std::string>;
using Bytes = Values<std::uint8_t>;

// An array's type, its shape, its bytes, and whether it holds dates.
using Packed = std::tuple<std::string, std::vector<std::int64_t>, Bytes, bool>;

inline import::AttributeFile borrow(const std::string& name, const Packed& packed) {
  const auto& [dtype, shape, bytes, has_dates] = packed;
  const std::optional<DType> known = protocol::dtype_named(dtype);
  if (!known) throw nb::type_error("no such dtype");
  return {{name, *known, shape}, {}, has_dates, bytes.data()};
}

// Returns the notes and the warnings so far, and clears them.
inline nb::tuple take_remarks(import::Remarks& kept) {
  const import::Remarks remarks = std::exchange(kept, {});
  nb::list notes;
  nb::list warnings;
  for (const std::string& each : remarks.notes) notes.append(parts_of(each));
  for (const std::string& each : remarks.warnings) warnings.append(parts_of(each));
  return nb::make_tuple(notes, warnings);
}

// Returns read(), run without the GIL. A Fault becomes an Error that names `what`.
template <class Read>
auto reading(const std::string& what, Read read) try {
  return without_gil(std::move(read));
} catch (const import::Fault& fault) {
  throw import::error_in(what, fault);
}

}  // namespace hopd::python
