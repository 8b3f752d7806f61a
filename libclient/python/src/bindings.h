// The parts of hopd._core. It is private: the package's Python checks arguments and gives them
// their defaults, and hopd/_core.pyi lists what is here.
#pragma once

#include <hopd/client.h>
#include <nanobind/nanobind.h>

namespace hopd::python {

void bind_options(nb::module_& module);
void bind_blocks(nanobind::module_& module, nanobind::class_<Graph>& graph);
void bind_sampling(nanobind::module_& module, nanobind::class_<Graph>& graph);
void bind_gathering(nanobind::module_& module);
void bind_node_tables(nanobind::module_& module);
void bind_reading(nanobind::module_& module);
void bind_loading(nanobind::module_& module, nanobind::class_<Client>& client);

// For _errors.spell. They are bytes, since a path in a message need not be UTF-8.
inline nb::list parts_of(const std::string& marked) {
  nb::list parts;
  for (const std::string& part : message_parts(marked))
    parts.append(nb::bytes(part.data(), part.size()));
  return parts;
}

}  // namespace hopd::python
