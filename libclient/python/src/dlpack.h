#pragma once

#include <hopd/batch.h>
#include <nanobind/nanobind.h>

namespace hopd::python {

// A capsule for `from_dlpack`. Unlike nanobind's, it holds no Python object, so its consumer may
// delete it on any thread, without the GIL, and after Python has ended.
nanobind::object to_dlpack(const Tensor& tensor, bool versioned);

}  // namespace hopd::python
