#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "libclient/import/graph/graph_file.h"
#include "libclient/protocol/attributes.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/waiting.h"

namespace hopd::python {
namespace {

// Its type's name, its shape, and its bytes.
using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Attribute = std::tuple<std::string, std::vector<std::int64_t>, Bytes>;
using Attributes = std::map<std::string, Attribute>;

// The first gives the name, the count, the id map and the holes.
using GivenType = std::tuple<const import::NodeFile*, Attributes, std::map<std::string, Ids>>;
using GivenRelation = std::tuple<std::string, Ids, Ids, Attributes>;
// The weights' and the times' attributes, and whether those are dates.
using Roles = std::tuple<std::string, std::string, bool>;

std::vector<AttributeView> views_of(const Attributes& attributes) {
  std::vector<AttributeView> views;
  for (const auto& [name, attribute] : attributes) {
    const auto& [dtype, shape, bytes] = attribute;
    const std::optional<DType> known = protocol::dtype_named(dtype);
    if (!known) throw nb::type_error("no such dtype");
    views.push_back({{name, *known, shape}, bytes.data()});
  }
  return views;
}

TypedEdgeList graph_of(const std::vector<GivenType>& types,
                       const std::vector<GivenRelation>& relations, const Roles& roles) {
  TypedEdgeList graph;
  std::tie(graph.weight_attr, graph.time_attr, graph.times_are_dates) = roles;
  for (const auto& [file, attrs, splits] : types) {
    NodeSet& nodes = graph.node_types.emplace_back(NodeSet{
        file->type, static_cast<std::int64_t>(file->num_nodes), file->ids, views_of(attrs)});
    nodes.unused_ids = file->holes;
    for (const auto& [name, members] : splits) nodes.splits.push_back({name, view_of(members)});
  }
  for (const auto& [name, sources, targets, attrs] : relations) {
    graph.relations.push_back({name, view_of(sources), view_of(targets), views_of(attrs)});
  }
  return graph;
}

}  // namespace

void bind_loading(nb::module_& module, nb::class_<Client>& client) {
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<>())
      .def_rw("undirected", &LoadOptions::undirected)
      .def_rw("coalesce", &LoadOptions::coalesce)
      .def_rw("overwrite", &LoadOptions::overwrite)
      .def_rw("temporary", &LoadOptions::temporary);
  nb::enum_<Partitioner>(module, "Partitioner")
      .value("auto", Partitioner::automatic)
      .value("range", Partitioner::range)
      .value("hash", Partitioner::hash)
      .value("table", Partitioner::table);

  client.def(
      "load", [](const Client& self, const std::string& name, const std::vector<GivenType>& types,
                 const std::vector<GivenRelation>& relations, const Roles& roles,
                 Partitioner partitioner, const Ids& owners, LoadOptions options) {
        const TypedEdgeList graph = graph_of(types, relations, roles);
        options.partition = {partitioner, view_of(owners)};
        options.progress = [](double /*share*/) { heed_signals(); };
        return without_gil([&] { return import::load_plain_or_typed(self, name, graph, options); });
      });
}

}  // namespace hopd::python
