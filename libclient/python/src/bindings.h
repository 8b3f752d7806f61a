// The parts of hopd._core. It is private: the package's Python checks arguments and gives them
// their defaults, and hopd/_core.pyi lists what is here.
#pragma once

#include <hopd/client.h>
#include <nanobind/nanobind.h>

namespace hopd::python {

void bind_blocks(nanobind::module_& module, nanobind::class_<Graph>& graph);
void bind_sampling(nanobind::module_& module, nanobind::class_<Graph>& graph);
void bind_gathering(nanobind::module_& module);
void bind_node_tables(nanobind::module_& module);
void bind_reading(nanobind::module_& module);
void bind_loading(nanobind::module_& module, nanobind::class_<Client>& client);

}  // namespace hopd::python
