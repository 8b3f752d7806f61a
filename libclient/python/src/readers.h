// What Python lends to the readers: Arrow streams, pyarrow for Parquet, and NetworkX.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "libclient/import/frames/arrow.h"
#include "libclient/import/graph/read_options.h"

namespace hopd::python {

namespace nb = nanobind;

using Paths = std::vector<nb::bytes>;  // A path need not be UTF-8.

inline std::string path_of(const nb::bytes& given) { return {given.c_str(), given.size()}; }

inline std::vector<std::string> paths_of(const Paths& given) {
  std::vector<std::string> paths(given.size());
  std::ranges::transform(given, paths.begin(), path_of);
  return paths;
}

// `capsule` is what __arrow_c_stream__ returned. It releases the stream itself.
inline import::Frame frame_in(const nb::handle& capsule, const std::vector<std::string>& index) {
  void* const stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw nb::python_error();
  // A database may need the GIL on its own threads.
  const nb::gil_scoped_release released;
  import::Frame frame = import::read_arrow_stream(*static_cast<ArrowArrayStream*>(stream));
  frame.index = index;
  return frame;
}

inline import::Frame open_parquet(const std::vector<std::string>& files) {
  const nb::gil_scoped_acquire held;
  try {
    nb::list paths;
    for (const std::string& each : files) paths.append(nb::bytes(each.data(), each.size()));
    const nb::object opened = nb::module_::import_("hopd._frames").attr("open_parquet")(paths);
    return frame_in(opened[0], nb::cast<std::vector<std::string>>(opened[1]));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw Error(ErrorCode::bad_file, nb::str(error.value()).c_str());
  }
}

inline import::ReadOptions with_python_readers() {
  const nb::object command = nb::module_::import_("hopd._programs").attr("networkx_reader")();
  return {.networkx_reader = paths_of(nb::cast<Paths>(command)), .open_parquet = open_parquet};
}

}  // namespace hopd::python
