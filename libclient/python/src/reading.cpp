// Files and tables, read by hopctl's rules.
#include <fmt/format.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "libclient/import/attribute_file.h"
#include "libclient/import/edge_collector.h"
#include "libclient/import/end_names.h"
#include "libclient/import/fault.h"
#include "libclient/import/node_files.h"
#include "libclient/import/read_graph.h"
#include "libclient/import/relations.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/waiting.h"
#include "shm/graph_image.h"

namespace hopd::python {
namespace {

using import::GraphFile;
using import::NodeFile;
using import::ReadOptions;
using Texts = std::vector<std::string>;
using NodeCounts = std::map<std::string, std::uint64_t>;

std::string path_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

ReadOptions heeding_signals(ReadOptions options) {
  options.progress = [](double /*share*/) { heed_signals(); };
  return options;
}

// Keeps or maps the ids of a table's rows, by the rule for files. add(edges, row) adds one.
template <class Add>
GraphFile collect(std::size_t rows, const ReadOptions& options, Add add) {
  constexpr std::size_t kRowsBetweenSignals = 1 << 16;
  return without_gil([&] {
    import::EdgeCollector edges(options, "row");
    std::size_t row = 0;
    try {
      for (; row < rows; ++row) {
        if (row % kRowsBetweenSignals == 0) heed_signals();
        add(edges, row);
      }
      return std::move(edges).finish({});
    } catch (import::Fault& fault) {
      if (row < rows) fault.where = fmt::format("row {}", row);
      throw import::error_in("the table", fault);
    }
  });
}

GraphFile collect_numbers(const Ids& sources, const Ids& targets, const ReadOptions& options) {
  const IdView from = view_of(sources);
  const IdView to = view_of(targets);
  return collect(std::min(from.size(), to.size()), options, [&](auto& edges, std::size_t row) {
    if (std::max<std::uint64_t>(from[row], to[row]) >= shm::kMaxNodes) {
      return edges.add(std::to_string(from[row]), std::to_string(to[row]), row);
    }
    edges.add(static_cast<std::uint32_t>(from[row]), static_cast<std::uint32_t>(to[row]));
  });
}

GraphFile collect_texts(const Texts& sources, const Texts& targets, const ReadOptions& options) {
  return collect(std::min(sources.size(), targets.size()), options,
                 [&](auto& edges, std::size_t row) { edges.add(sources[row], targets[row], row); });
}

// -1 for an id that is no node's.
NumPyOf<std::int64_t> find_nodes(const NodeFile& file, const Texts& ids) {
  return to_numpy(without_gil([&] {
    const import::NodeFinder finder(file);
    std::vector<std::int64_t> nodes(ids.size(), -1);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (const auto node = finder.find(ids[i])) nodes[i] = *node;
    }
    return nodes;
  }));
}

GraphFile join_tables(const std::vector<std::pair<std::string, GraphFile*>>& tables,
                      const ReadOptions& options, const NodeCounts& counts) {
  std::vector<GraphFile> files;
  for (const auto& [relation, table] : tables) {
    GraphFile& file = files.emplace_back(std::move(*table));
    file.relations[0].relation = relation;
    file.notes.clear();
  }
  try {
    return without_gil([&] { return import::join_relations(std::move(files), options, counts); });
  } catch (const import::Fault& fault) {
    throw import::error_in("the tables", fault);
  }
}

// Its type's name, its shape, and its bytes, which it takes.
nb::tuple packed(import::AttributeFile& attribute) {
  const auto values = std::make_shared<std::vector<char>>(std::move(attribute.values));
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(values->data()), values->size());
  return nb::make_tuple(std::string(name_of(attribute.info.dtype)), attribute.info.shape,
                        to_numpy(bytes, values));
}

nb::dict take_attributes(std::vector<import::AttributeFile>& attrs) {
  nb::dict taken;
  for (import::AttributeFile& each : std::exchange(attrs, {}))
    taken[nb::cast(each.info.name)] = packed(each);
  return taken;
}

// Also returns the note, and the columns that were read.
nb::tuple read_attribute(NodeFile& nodes, const nb::bytes& path, import::AttributeKind kind,
                         const import::ColumnChoice& choice, const ReadOptions& options) {
  GraphFile notes;
  const Texts columns = without_gil([&, name = path_of(path)] {
    return import::read_attribute_file(name, kind, choice, options, notes, nodes);
  });
  return nb::make_tuple(packed(std::exchange(nodes.attrs, {}).back()), notes.notes.back(), columns);
}

import::NodeColumns choose_columns(const Texts& names, import::AttributeKind kind,
                                   const import::ColumnChoice& choice) try {
  return import::choose_columns(names, names.size(), kind, choice);
} catch (const import::Fault& fault) {
  throw Error(ErrorCode::invalid_argument, fault.what());
}

void bind_node_columns(nb::module_& module) {
  nb::enum_<import::AttributeKind>(module, "AttributeKind")
      .value("features", import::AttributeKind::features)
      .value("labels", import::AttributeKind::labels)
      .value("other", import::AttributeKind::other);
  nb::class_<import::ColumnChoice>(module, "ColumnChoice")
      .def(nb::init<std::string, Texts>())
      .def("keep_from_features", &import::keep_from_features);
  nb::class_<import::NodeColumns>(module, "NodeColumns")
      .def_ro("id", &import::NodeColumns::id)
      .def_ro("values", &import::NodeColumns::values)
      .def_ro("left_out", &import::NodeColumns::left_out)
      .def_ro("rivals", &import::NodeColumns::rivals);
  module.def("choose_columns", &choose_columns);
}

nb::list take_types(GraphFile& graph) {
  nb::list types;
  for (NodeFile& nodes : graph.types) {
    const nb::dict attrs = take_attributes(nodes.attrs);
    nb::dict splits;
    for (auto& [name, members] : nodes.splits)
      splits[nb::cast(name)] = to_numpy(std::move(members));
    types.append(nb::make_tuple(std::move(nodes), attrs, splits));
  }
  return types;
}

nb::list take_relations(GraphFile& graph) {
  nb::list relations;
  for (import::EdgeFile& edges : graph.relations) {
    relations.append(nb::make_tuple(edges.relation, to_numpy(std::move(edges.sources)),
                                    to_numpy(std::move(edges.targets)),
                                    take_attributes(edges.attrs)));
  }
  return relations;
}

void bind_read_options(nb::module_& module) {
  nb::enum_<import::IdPolicy>(module, "IdPolicy")
      .value("auto", import::IdPolicy::automatic)
      .value("keep", import::IdPolicy::keep)
      .value("map", import::IdPolicy::map);
  nb::enum_<import::Format>(module, "Format")
      .value("auto", import::Format::automatic)
      .value("edges", import::Format::edge_list)
      .value("metis", import::Format::metis);
  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("source_column", &ReadOptions::source_column)
      .def_rw("target_column", &ReadOptions::target_column)
      .def_rw("weight_column", &ReadOptions::weight_column)
      .def_rw("time_column", &ReadOptions::time_column)
      .def_rw("header", &ReadOptions::header)
      .def_rw("ids", &ReadOptions::ids)
      .def_rw("num_nodes", &ReadOptions::num_nodes)
      .def_rw("format", &ReadOptions::format)
      .def_rw("encoding", &ReadOptions::encoding)
      .def_rw("undirected", &ReadOptions::undirected)
      .def("name_columns_of",
           [](ReadOptions& self, const std::string& relation, const Texts& columns) {
             self.by_relation[relation] = {columns.at(0), columns.at(1), columns.at(2),
                                           columns.at(3)};
           })
      .def("leave_ids_undecided", [](ReadOptions& self) { self.ids = import::IdPolicy::undecided; })
      .def("keep_to_limits_of", [](ReadOptions& self, const Client& client) {
        self.limits = without_gil([&] { return client.status(); }).limits;
      });
}

}  // namespace

void bind_reading(nb::module_& module) {
  bind_read_options(module);
  bind_node_columns(module);
  nb::class_<NodeFile>(module, "NodeFile")
      .def(nb::init<std::string, std::uint64_t>())
      .def_ro("type", &NodeFile::type)
      .def_ro("num_nodes", &NodeFile::num_nodes)
      .def_prop_ro("mapped", [](const NodeFile& self) { return !self.ids.empty(); })
      .def("find", &find_nodes)
      .def("read_attribute", &read_attribute);
  nb::class_<GraphFile>(module, "GraphFile")
      .def_ro("notes", &GraphFile::notes)
      .def_ro("weight_attr", &GraphFile::weight_attr)
      .def_ro("time_attr", &GraphFile::time_attr)
      .def_ro("times_are_dates", &GraphFile::times_are_dates)
      .def("complete", &GraphFile::complete)
      .def("take_types", &take_types)
      .def("take_relations", &take_relations);
  module.def("columns_named_like_ends", [](const Texts& names, const std::string& relation) {
    const std::optional<import::NamedEnds> ends = import::named_ends(names, relation);
    return ends && !ends->doubtful ? std::optional(std::pair(ends->source, ends->target))
                                   : std::nullopt;
  });
  module.def("collect_numbers", &collect_numbers);
  module.def("collect_texts", &collect_texts);
  module.def("join_tables", &join_tables);
  module.def("read_graph", [](const nb::bytes& path, const ReadOptions& options) {
    return without_gil(
        [&, name = path_of(path)] { return import::read_graph(name, heeding_signals(options)); });
  });
  module.def("read_relations", [](const std::vector<std::pair<std::string, nb::bytes>>& given,
                                  const ReadOptions& options, const NodeCounts& counts) {
    std::vector<import::RelationPath> files;
    files.reserve(given.size());
    for (const auto& [relation, path] : given) files.push_back({relation, path_of(path)});
    return without_gil(
        [&] { return import::read_relations(files, heeding_signals(options), counts); });
  });
}

}  // namespace hopd::python
