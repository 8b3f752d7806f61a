// The steps of libclient/load/load.h. A graph borrows the arrays that it is given, and _load.py
// keeps them alive.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "libclient/import/formats/formats.h"
#include "libclient/import/formats/parts.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/graph/masks.h"
#include "libclient/import/nodes/node_files.h"
#include "libclient/load/load.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/elements.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/packed.h"
#include "libclient/python/src/readers.h"

namespace hopd::python {
namespace {

using import::GraphFile;
using import::NodeFile;
using import::ReadOptions;
using import::Source;

GraphFile read_sources(const std::vector<std::pair<std::string, Source>>& given,
                       const std::map<std::string, std::uint64_t>& counts,
                       const ReadOptions& options) {
  std::vector<import::RelationSource> sources;
  sources.reserve(given.size());
  for (const auto& [relation, source] : given) sources.push_back({relation, source});
  return without_gil([&] { return load::read_edges(sources, counts, options); });
}

GraphFile read_networkx(const nb::bytes& path, ReadOptions options,
                        std::optional<std::uint64_t> count) {
  options.num_nodes = count;
  return reading("the NetworkX graph", [&, name = path_of(path)] {
    import::Input archive = import::Input::open(name, {});
    GraphFile graph = import::read_networkx_archive(import::Bundle(archive), options);
    import::find_holes(graph);
    return graph;
  });
}

// `columns` holds three lists of column names: for the ids, the features and the label.
void add_nodes(GraphFile& graph, std::size_t type,
               const std::vector<std::pair<std::string, std::variant<Source, Packed>>>& attrs,
               const std::vector<Texts>& columns, const std::string& time_attr,
               const ReadOptions& options) {
  load::NodeTables tables{.id = columns.at(0),
                          .features = columns.at(1),
                          .label = columns.at(2),
                          .time_attr = time_attr};
  for (const auto& [name, value] : attrs) {
    const auto* const table = std::get_if<Source>(&value);
    tables.attrs.push_back(
        table != nullptr ? load::NodeAttribute{name, *table}
                         : load::NodeAttribute{name, {}, borrow(name, std::get<Packed>(value))});
  }
  run_without_gil([&] { load::add_nodes(graph, type, std::move(tables), options); });
  NodeFile& nodes = graph.types[type];
  for (const import::AttributeFile& each : nodes.attrs) {
    for (auto& [name, members] : import::splits_in_mask(each.view(), nodes.num_nodes))
      nodes.splits[name] = std::move(members);
  }
}

// Returns whether the array was a mask for one split or several.
bool add_masks(GraphFile& graph, std::size_t type, const std::string& name, const Packed& mask) {
  NodeFile& nodes = graph.types.at(type);
  const import::Splits splits =
      import::splits_in_mask(borrow(name + "_mask", mask).view(), nodes.num_nodes);
  for (const auto& [split, members] : splits) nodes.splits[split] = members;
  return !splits.empty();
}

// Calls visit(attributes) for each node type and relation.
template <class Visit>
void for_each_owner(GraphFile& graph, Visit visit) {
  for (NodeFile& nodes : graph.types) visit(nodes.attrs);
  for (import::EdgeFile& edges : graph.relations) visit(edges.attrs);
}

// Whether an attribute of this name holds dates, or nullopt if there is no such attribute.
std::optional<bool> holds_dates(GraphFile& graph, const std::string& name) {
  std::optional<bool> found;
  for_each_owner(graph, [&](const auto& attrs) {
    for (const import::AttributeFile& each : attrs) {
      if (each.info.name == name) found = found.value_or(false) || each.has_dates;
    }
  });
  return found;
}

// Hotness is measured from the split "train", where there is one.
partition::Request partition_for(const GraphFile& graph, const nb::bytes& method,
                                 const std::string& hot_rows) {
  partition::Request request{path_of(method)};
  const std::optional<protocol::Amount> amount = protocol::Amount::parse(hot_rows);
  if (!amount)
    throw Error(ErrorCode::invalid_argument,
                "hot_rows is no size. Give bytes, or text such as '2GiB' or '10%'.");
  request.hot_rows = *amount;
  std::uint64_t first = 0;
  for (const NodeFile& nodes : graph.types) {
    if (const auto train = nodes.splits.find("train");
        train != nodes.splits.end() && request.reads_edges()) {
      protocol::check_node_ids(train->second, "train", "being loaded", nodes.num_nodes, nodes.type);
      request.training.seeds.resize(1);
      for (const std::int64_t node : train->second)
        request.training.seeds[0].push_back(static_cast<std::uint32_t>(first + node));
    }
    first += nodes.num_nodes;
  }
  return request;
}

void complete(GraphFile& graph, LoadOptions& options, const Ids& owners) {
  // The attributes' order is part of a graph's content, so it must not depend on a dict's order.
  for_each_owner(graph, [](auto& attrs) {
    std::ranges::sort(attrs, {}, [](const import::AttributeFile& each) { return each.info.name; });
  });
  if (owners.is_valid()) options.partition = {Partitioner::table, view_of(owners)};
  options.progress = [](double /*share*/) { check_signals(); };
  graph.complete(options);
}

Graph send(GraphFile& graph, const Client& client, const std::string& name, LoadOptions options,
           const nb::bytes& method, const Ids& owners, const std::string& hot_rows, int replicas) {
  complete(graph, options, owners);
  partition::Request request = partition_for(graph, method, hot_rows);
  request.replicas = replicas;
  return without_gil(
      [&] { return load::send(client, name, graph, options, request, graph.remarks); });
}

// Each of `row_nodes` is a type, an attribute and its nodes.
Graph send_share(GraphFile& graph, const Client& client, const std::string& name,
                 LoadOptions options, bool by_range, const Ids& owners, int replicas,
                 const std::vector<std::tuple<std::string, std::string, Ids>>& row_nodes, int rank,
                 const nb::callable& all_gather) {
  if (by_range) options.partition.method = Partitioner::range;
  complete(graph, options, owners);
  options.partition.replicas = replicas;
  Share share = graph.as_share();
  for (const auto& [type, attribute, nodes] : row_nodes)
    share.row_nodes.push_back({type, attribute, view_of(nodes)});
  const Trainers trainers{
      rank, [&](const std::string& own) {
        const nb::gil_scoped_acquire held;
        return paths_of(nb::cast<Paths>(all_gather(nb::bytes(own.data(), own.size()))));
      }};
  return without_gil([&] { return client.load_together(name, share, trainers, options); });
}

Paths part_files(const Paths& given) {
  Paths files;
  for (const std::string& each : import::part_files(paths_of(given)))
    files.emplace_back(each.data(), each.size());
  return files;
}

}  // namespace

void bind_loading(nb::module_& module) {
  using namespace nb::literals;  // NOLINT(google-build-using-namespace)
  nb::class_<LoadOptions>(module, "LoadOptions")
      .def(nb::init<>())
      .def_rw("undirected", &LoadOptions::undirected)
      .def_rw("coalesce", &LoadOptions::coalesce)
      .def_rw("overwrite", &LoadOptions::overwrite)
      .def_rw("temporary", &LoadOptions::temporary)
      .def("store", [](LoadOptions& self, const std::string& attribute, const std::string& dtype) {
        self.store[attribute] = protocol::dtype_named(dtype).value_or(DType::boolean);
      });
  nb::class_<NodeFile>(module, "NodeFile")
      .def_ro("type", &NodeFile::type)
      .def_ro("num_nodes", &NodeFile::num_nodes)
      .def_prop_ro("mapped", [](const NodeFile& self) { return !self.ids.empty(); })
      .def_prop_ro("why_mapped", [](const NodeFile& self) { return parts_of(self.why_mapped); });
  nb::class_<GraphFile>(module, "GraphFile")
      .def(nb::init<>())
      .def_static("read", &read_sources)
      .def_static("read_networkx", &read_networkx, "path"_a, "options"_a, "count"_a.none())
      .def_ro("types", &GraphFile::types)
      .def_rw("weight_attr", &GraphFile::weight_attr)
      .def_rw("time_attr", &GraphFile::time_attr)
      .def_rw("times_are_dates", &GraphFile::times_are_dates)
      .def_prop_ro("relations",
                   [](const GraphFile& self) {
                     Texts names(self.relations.size());
                     std::ranges::transform(self.relations, names.begin(),
                                            &import::EdgeFile::relation);
                     return names;
                   })
      .def("add_type",
           [](GraphFile& self, const std::string& name, std::uint64_t count, bool may_grow) {
             self.types.push_back(
                 {.type = name,
                  .num_nodes = count,
                  .range = may_grow ? import::NodeRange::to_largest : import::NodeRange::stated});
           })
      .def("add_relation",
           [](GraphFile& self, const std::string& name, const Ids& sources, const Ids& targets) {
             self.relations.push_back(
                 {.relation = name, .borrowed = std::pair(view_of(sources), view_of(targets))});
           })
      .def(
          "add_edge_attr",
          [](GraphFile& self, std::size_t relation, const std::string& name, const Packed& values) {
            add_attribute(self.relations.at(relation).attrs, borrow(name, values));
          })
      .def("add_node_attr",
           [](GraphFile& self, std::size_t type, const std::string& name, const Packed& values) {
             add_attribute(self.types.at(type).attrs, borrow(name, values));
           })
      .def("add_nodes", &add_nodes)
      .def("add_masks", &add_masks)
      .def("add_split",
           [](GraphFile& self, std::size_t type, const std::string& name, const Ids& nodes) {
             self.types.at(type).splits[name] = protocol::copy_ids(view_of(nodes));
           })
      .def("read_split",
           [](GraphFile& self, std::size_t type, const std::string& name, const Source& source,
              const ReadOptions& options) {
             const auto nodes = without_gil([&] {
               return import::read_nodes(source, self.types.at(type), options, self.remarks);
             });
             self.types[type].splits[name].assign(nodes.begin(), nodes.end());
           })
      .def("warn_of_zeros",
           [](GraphFile& self, std::uint64_t count) { import::warn_of_zeros(count, self.remarks); })
      .def("holds_dates", &holds_dates)
      .def("reverse_edges", &GraphFile::reverse_edges)
      .def("take_remarks", [](GraphFile& self) { return take_remarks(self.remarks); })
      .def("send", &send, "client"_a, "name"_a, "options"_a, "method"_a, "owners"_a.none(),
           "hot_rows"_a, "replicas"_a)
      .def("send_share", &send_share, "client"_a, "name"_a, "options"_a, "by_range"_a,
           "owners"_a.none(), "replicas"_a, "row_nodes"_a, "rank"_a, "all_gather"_a);
  module.def("part_files", &part_files);
  module.def("check_partitioner",
             [](const nb::bytes& method) { load::check_partitioner({path_of(method)}); });
}

}  // namespace hopd::python
