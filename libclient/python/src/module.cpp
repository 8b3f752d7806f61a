#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "libclient/protocol/cluster/cluster_files.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/waiting.h"
#include "libclient/report/report.h"

namespace hopd::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-using-namespace)

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::module_::import_("hopd._errors")
            .attr("error_for")(static_cast<int>(error.code()), parts_of(error.marked()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

std::string text_of(const report::Json& json) {
  return json.dump(-1, ' ', false, report::Json::error_handler_t::replace);
}

Client connect(const nb::bytes& runtime_dir, std::optional<std::int64_t> reconnect_ms,
               std::int64_t silence_ms) {
  ConnectOptions options{.runtime_dir = {runtime_dir.c_str(), runtime_dir.size()},
                         .silence_limit = std::chrono::milliseconds(silence_ms),
                         .while_waiting = check_signals};
  if (reconnect_ms) options.reconnect_wait = std::chrono::milliseconds(*reconnect_ms);
  return without_gil([&] { return Client::connect(options); });
}

void bind_client(nb::class_<Client>& client) {
  client.def_static("connect", &connect, "runtime_dir"_a, "reconnect_ms"_a.none(), "silence_ms"_a)
      .def_prop_ro("runtime_dir",
                   [](const Client& self) {
                     const std::string path = self.runtime_dir();
                     return nb::bytes(path.data(), path.size());
                   })
      .def_prop_ro("rank", &Client::rank)
      .def_prop_ro("num_ranks", &Client::num_ranks)
      .def("serves",
           [](const Client& self, int gpu) {
             return without_gil([&] { return self.serves(Device::cuda(gpu)); });
           })
      .def(
          "graph",
          [](const Client& self, const std::string& name, std::optional<std::uint64_t> version) {
            return without_gil([&] { return self.graph(name, version); });
          },
          "name"_a, "version"_a.none())
      .def("drop", [](const Client& self,
                      const std::string& name) { run_without_gil([&] { self.drop(name); }); })
      .def("names",
           [](const Client& self) {
             std::vector<std::string> names;
             for (const GraphInfo& each : without_gil([&] { return self.list(); })) {
               names.push_back(each.name);
             }
             return names;
           })
      .def("status_json", [](const Client& self) {
        return without_gil([&] { return text_of(report::to_json(self.status())); });
      });
}

// NumPy keeps these arrays read-only, but torch does not.
constexpr Mapping kMapping = Mapping::copy_on_write;

nb::tuple shared_csc(const Graph& graph, const std::string& relation) {
  const Csc csc = without_gil([&] { return graph.csc(relation, kMapping); });
  const auto narrow = [&](IdView ids) {
    return to_numpy(std::span(static_cast<const std::uint32_t*>(ids.data()), ids.size()),
                    csc.owner);
  };
  return nb::make_tuple(to_numpy(csc.offsets, csc.owner), narrow(csc.sources),
                        to_numpy(csc.edge_ids, csc.owner), narrow(csc.nodes),
                        to_numpy(csc.first_edge_ids, csc.owner));
}

NumPyOf<const std::uint8_t> shared_bytes(const Graph& graph, const std::string& name, bool of_edges,
                                         const std::string& owner) {
  const SharedAttribute shared = without_gil([&] {
    return of_edges ? graph.edge_attr(name, owner, kMapping)
                    : graph.node_attr(name, owner, kMapping);
  });
  std::size_t size = bytes_of(shared.info.dtype);
  for (const std::int64_t length : shared.info.shape) size *= length;
  return to_numpy(std::span(static_cast<const std::uint8_t*>(shared.data), size), shared.owner);
}

void bind_info(nb::module_& module) {
  nb::class_<AttributeInfo>(module, "AttributeInfo")
      .def_ro("name", &AttributeInfo::name)
      .def_prop_ro("dtype",
                   [](const AttributeInfo& self) { return std::string(name_of(self.dtype)); })
      .def_ro("shape", &AttributeInfo::shape);
  nb::class_<NodeTypeInfo>(module, "NodeTypeInfo")
      .def_ro("name", &NodeTypeInfo::name)
      .def_ro("num_nodes", &NodeTypeInfo::num_nodes)
      .def_ro("mapped_ids", &NodeTypeInfo::mapped_ids)
      .def_ro("attrs", &NodeTypeInfo::attrs)
      .def_ro("splits", &NodeTypeInfo::splits);
  nb::class_<RelationInfo>(module, "RelationInfo")
      .def_ro("name", &RelationInfo::name)
      .def_ro("source_type", &RelationInfo::source_type)
      .def_ro("target_type", &RelationInfo::target_type)
      .def_ro("num_edges", &RelationInfo::num_edges)
      .def_ro("attrs", &RelationInfo::attrs);
  nb::class_<GraphInfo>(module, "GraphInfo")
      .def_ro("name", &GraphInfo::name)
      .def_ro("version", &GraphInfo::version)
      .def_ro("unused_ids", &GraphInfo::unused_ids)
      .def_ro("weight_attr", &GraphInfo::weight_attr)
      .def_ro("time_attr", &GraphInfo::time_attr)
      .def_ro("times_are_dates", &GraphInfo::times_are_dates)
      .def_ro("node_types", &GraphInfo::node_types)
      .def_ro("relations", &GraphInfo::relations)
      .def_prop_ro("is_partitioned", [](const GraphInfo& self) { return !self.parts.empty(); });
}

void bind_graph(nb::class_<Graph>& graph) {
  graph.def("info_json", [](const Graph& self) { return text_of(report::to_json(self.info())); })
      .def_prop_ro("info", &Graph::info)
      .def("newest", [](const Graph& self) { return without_gil([&] { return self.newest(); }); })
      .def("following", &Graph::following)
      .def("csc", &shared_csc)
      .def("attribute_bytes", &shared_bytes)
      .def("split",
           [](const Graph& self, const std::string& name, const std::string& type) {
             return to_numpy(without_gil([&] { return self.split(name, type); }));
           })
      .def("nodes_on",
           [](const Graph& self, int rank, const std::string& type) {
             return to_numpy(without_gil([&] { return self.partition_book(type).nodes_on(rank); }));
           })
      .def("owner",
           [](const Graph& self, std::int64_t node, const std::string& type) {
             return without_gil([&] { return self.partition_book(type).owner(node); });
           })
      .def("to_index",
           [](const Graph& self, const std::vector<std::string>& ids, const std::string& type) {
             return to_numpy(without_gil([&] { return self.to_index(ids, type); }));
           })
      .def("find_index",
           [](const Graph& self, const std::vector<std::string>& ids, const std::string& type) {
             return to_numpy(without_gil([&] { return self.find_index(ids, type); }));
           })
      .def("nodes",
           [](const Graph& self, const std::string& type) {
             return to_numpy(without_gil([&] { return self.nodes(type); }));
           })
      .def("to_ids", [](const Graph& self, const Ids& nodes, const std::string& type) {
        return without_gil([&, ids = view_of(nodes)] { return self.to_ids(ids, type); });
      });
}

}  // namespace
}  // namespace hopd::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  namespace python = hopd::python;
  // A program may end with batches alive.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::raise_in_python);
  module.attr("VERSION") = HOPD_VERSION;
  module.def("new_key_pair", [] {
    const hopd::protocol::KeyPair keys = hopd::protocol::new_key_pair();
    return std::pair(keys.public_key, keys.secret_key);
  });
  nanobind::class_<hopd::Client> client(module, "Client");
  nanobind::class_<hopd::Graph> graph(module, "Graph");
  python::bind_client(client);
  python::bind_info(module);
  python::bind_graph(graph);
  python::bind_sampling(module, graph);
  python::bind_reading(module);
  python::bind_loading(module);
  python::bind_updating(module);
  python::bind_gathering(module);
}
