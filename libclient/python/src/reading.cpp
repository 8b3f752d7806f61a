// Edges in files and in data frames, read by hopctl's rules.
#include <fmt/format.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "libclient/import/formats/formats.h"
#include "libclient/import/formats/parts.h"
#include "libclient/import/formats/read_graph.h"
#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/graph/edge_numbers.h"
#include "libclient/import/graph/relations.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/text/end_names.h"
#include "libclient/import/text/fields.h"
#include "libclient/protocol/array_names.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/files.h"
#include "libclient/python/src/waiting.h"

namespace hopd::python {
namespace {

using import::GraphFile;
using import::NodeFile;
using import::ReadOptions;
using NodeCounts = std::map<std::string, std::uint64_t>;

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
      GraphFile graph = std::move(edges).finish();
      if (options.ids != import::IdPolicy::undecided) import::find_holes(graph);
      return graph;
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
    if (std::max<std::uint64_t>(from[row], to[row]) >= protocol::kMaxNodes) {
      return edges.add(std::to_string(from[row]), std::to_string(to[row]), row);
    }
    edges.add(static_cast<std::uint32_t>(from[row]), static_cast<std::uint32_t>(to[row]));
  });
}

GraphFile collect_texts(const Texts& sources, const Texts& targets, const ReadOptions& options) {
  return collect(std::min(sources.size(), targets.size()), options,
                 [&](auto& edges, std::size_t row) { edges.add(sources[row], targets[row], row); });
}

GraphFile join_tables(const std::vector<std::pair<std::string, GraphFile*>>& tables,
                      const ReadOptions& options, const NodeCounts& counts) {
  std::vector<GraphFile> files;
  for (const auto& [relation, table] : tables) {
    GraphFile& file = files.emplace_back(std::move(*table));
    file.relations[0].relation = relation;
  }
  return reading("the tables",
                 [&] { return import::join_relations(std::move(files), options, counts); });
}

Texts dated_attributes(const GraphFile& graph) {
  Texts names;
  const auto add = [&](const import::AttributeFile& each) {
    if (each.has_dates) names.push_back(each.info.name);
  };
  for (const NodeFile& nodes : graph.types) std::ranges::for_each(nodes.attrs, add);
  for (const import::EdgeFile& edges : graph.relations) std::ranges::for_each(edges.attrs, add);
  return names;
}

nb::dict take_attributes(std::vector<import::AttributeFile>& attrs) {
  nb::dict taken;
  for (import::AttributeFile& each : std::exchange(attrs, {}))
    taken[nb::cast(each.info.name)] = packed(each);
  return taken;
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

// Also says whether they are dates.
nb::tuple times_in(const Texts& texts, const std::string& date_format, const std::string& what) {
  import::AttributeFile times = reading(what, [&] {
    import::TimeList list(date_format);
    for (const std::string& each : texts) list.add(import::trimmed(each));
    return std::move(list).attribute("");
  });
  return nb::make_tuple(packed(times), times.has_dates);
}

void bind_files(nb::module_& module) {
  module.def("part_files", [](const Paths& paths) {
    Paths files;
    for (const std::string& each : reading(
             path_of(paths.at(0)), [names = paths_of(paths)] { return import::part_files(names); }))
      files.emplace_back(each.data(), each.size());
    return files;
  });
  module.def("read_graph", [](const Paths& paths, const ReadOptions& options) {
    return without_gil([&, names = paths_of(paths)] {
      return import::read_graph(names, heeding_signals(options));
    });
  });
  module.def("read_relations", [](const std::vector<std::pair<std::string, Paths>>& given,
                                  const ReadOptions& options, const NodeCounts& counts) {
    std::vector<import::RelationPath> files;
    files.reserve(given.size());
    for (const auto& [relation, paths] : given) files.push_back({relation, paths_of(paths)});
    return without_gil(
        [&] { return import::read_relations(files, heeding_signals(options), counts); });
  });
  module.def("read_networkx_archive", [](const nb::bytes& path, const ReadOptions& options) {
    return reading("the NetworkX graph", [&, name = path_of(path)] {
      import::Input archive = import::Input::open(name, {});
      GraphFile graph = import::read_networkx_archive(import::Bundle(archive), options);
      import::find_holes(graph);
      return graph;
    });
  });
}

void bind_read_options(nb::module_& module) {
  nb::enum_<import::IdPolicy>(module, "IdPolicy")
      .value("auto", import::IdPolicy::automatic)
      .value("keep", import::IdPolicy::keep)
      .value("map", import::IdPolicy::map);
  nb::enum_<import::Format>(module, "Format")
      .value("auto", import::Format::automatic)
      .value("edges", import::Format::edge_list)
      .value("metis", import::Format::metis)
      .value("adjacency", import::Format::adjacency)
      .value("triples", import::Format::triples);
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
      .def_rw("date_format", &ReadOptions::date_format)
      .def_rw("has_node_tables", &ReadOptions::has_node_tables)
      .def("set_own_options",
           [](ReadOptions& self, const std::string& relation, const Texts& texts,
              import::Format format) {
             self.by_relation[relation] = {texts.at(0), texts.at(1), texts.at(2),
                                           texts.at(3), texts.at(4), format};
           })
      .def(
          "use_networkx_reader",
          [](ReadOptions& self, const Paths& command) { self.networkx_reader = paths_of(command); })
      .def("leave_ids_undecided", [](ReadOptions& self) { self.ids = import::IdPolicy::undecided; })
      .def("keep_to_limits_of", [](ReadOptions& self, const Client& client) {
        self.limits = without_gil([&] { return client.status(); }).limits;
      });
}

}  // namespace

void bind_reading(nb::module_& module) {
  bind_read_options(module);
  nb::class_<import::Remarks>(module, "Remarks")
      .def(nb::init<>())
      .def_ro("notes", &import::Remarks::notes)
      .def_ro("warnings", &import::Remarks::warnings)
      .def("warn_of_zeros",
           [](import::Remarks& self, std::uint64_t count) { import::warn_of_zeros(count, self); });
  nb::class_<GraphFile>(module, "GraphFile")
      .def_ro("remarks", &GraphFile::remarks)
      .def_ro("weight_attr", &GraphFile::weight_attr)
      .def_ro("time_attr", &GraphFile::time_attr)
      .def_ro("times_are_dates", &GraphFile::times_are_dates)
      .def("complete", &GraphFile::complete)
      .def("dated_attributes", &dated_attributes)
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
  module.def("warning_of_two_kinds", &import::warning_of_two_kinds);
  module.def("is_relation_column",
             [](const std::string& name) { return import::is_relation_column(name); });
  module.def("times_in", &times_in);
  bind_files(module);
}

}  // namespace hopd::python
