// The parts of hopd._core. It is private: the package's Python checks arguments and gives them
// their defaults, and hopd/_core.pyi lists what is here.
#pragma once

#include <hopd/client.h>
#include <nanobind/nanobind.h>

namespace hopd::python {

namespace nb = nanobind;

void bind_options(nb::module_& module);
void bind_blocks(nb::module_& module, nb::class_<Graph>& graph);
void bind_sampling(nb::module_& module, nb::class_<Graph>& graph);
void bind_gathering(nb::module_& module);
void bind_reading(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_updating(nb::module_& module);

// Splits a message for _errors.spell, into bytes, since a path in it need not be UTF-8.
inline nb::list parts_of(const std::string& marked) {
  nb::list parts;
  for (const std::string& part : message_parts(marked))
    parts.append(nb::bytes(part.data(), part.size()));
  return parts;
}

}  // namespace hopd::python
