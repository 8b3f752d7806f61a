#include <fmt/format.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "libclient/import/attribute_file.h"
#include "libclient/import/edge_collector.h"
#include "libclient/import/fault.h"
#include "libclient/import/node_files.h"
#include "libclient/import/table_layout.h"
#include "libclient/protocol/attributes.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/waiting.h"
#include "shm/graph_image.h"

namespace hopd::python {
namespace {

using import::EdgeFile;
using import::ReadOptions;
using Texts = std::vector<std::string>;

// Its type's name, its shape, and its bytes.
using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Attribute = std::tuple<std::string, std::vector<std::int64_t>, Bytes>;
using Attributes = std::map<std::string, Attribute>;

std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void heed_progress(double /*share*/) { heed_signals(); }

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

// Keeps or maps the ids of a table's rows, by the rule for files. add(edges, row) adds one.
template <class Add>
EdgeFile collect(std::size_t rows, const ReadOptions& options, Add add) {
  constexpr std::size_t kRowsBetweenSignals = 1 << 16;
  return without_gil([&] {
    import::EdgeCollector edges(options.ids, options.num_nodes, "row");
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

EdgeFile collect_numbers(const Ids& sources, const Ids& targets, const ReadOptions& options) {
  const IdView from = view_of(sources);
  const IdView to = view_of(targets);
  return collect(std::min(from.size(), to.size()), options, [&](auto& edges, std::size_t row) {
    if (std::max<std::uint64_t>(from[row], to[row]) >= shm::kMaxNodes) {
      return edges.add(std::to_string(from[row]), std::to_string(to[row]), row);
    }
    edges.add(static_cast<std::uint32_t>(from[row]), static_cast<std::uint32_t>(to[row]));
  });
}

EdgeFile collect_texts(const Texts& sources, const Texts& targets, const ReadOptions& options) {
  return collect(std::min(sources.size(), targets.size()), options,
                 [&](auto& edges, std::size_t row) { edges.add(sources[row], targets[row], row); });
}

// -1 for an id that is no node's.
NumPyOf<std::int64_t> find_nodes(const EdgeFile& file, const Texts& ids) {
  return to_numpy(without_gil([&] {
    const import::NodeFinder finder(file);
    std::vector<std::int64_t> nodes(ids.size(), -1);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (const auto node = finder.find(ids[i])) nodes[i] = *node;
    }
    return nodes;
  }));
}

nb::tuple read_attribute(const EdgeFile& graph, const nb::bytes& path, bool labels) {
  const auto file = std::make_shared<import::AttributeFile>(without_gil([&, name = text_of(path)] {
    return import::read_attribute_file(
        name, labels ? import::AttributeKind::labels : import::AttributeKind::features, graph);
  }));
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(file->values.data()),
                        file->values.size());
  return nb::make_tuple(std::string(name_of(file->info.dtype)), file->info.shape,
                        to_numpy(bytes, file));
}

void bind_files(nb::module_& module) {
  nb::enum_<import::IdPolicy>(module, "IdPolicy")
      .value("auto", import::IdPolicy::automatic)
      .value("keep", import::IdPolicy::keep)
      .value("map", import::IdPolicy::map);
  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("source_column", &ReadOptions::source_column)
      .def_rw("target_column", &ReadOptions::target_column)
      .def_rw("weight_column", &ReadOptions::weight_column)
      .def_rw("time_column", &ReadOptions::time_column)
      .def_rw("header", &ReadOptions::header)
      .def_rw("ids", &ReadOptions::ids)
      .def_rw("num_nodes", &ReadOptions::num_nodes);

  const auto column = [](std::vector<std::uint32_t> EdgeFile::* field) {
    return [field](const EdgeFile& self) {
      return NumPyOf<const std::uint32_t>((self.*field).data(), {(self.*field).size()});
    };
  };
  nb::class_<EdgeFile>(module, "EdgeFile")
      .def(nb::init<>())
      .def_prop_ro("sources", column(&EdgeFile::sources))
      .def_prop_ro("targets", column(&EdgeFile::targets))
      .def_rw("num_nodes", &EdgeFile::num_nodes)
      .def_rw("times_are_dates", &EdgeFile::times_are_dates)
      .def_prop_ro("mapped", [](const EdgeFile& self) { return !self.ids.empty(); })
      .def_ro("notes", &EdgeFile::notes)
      .def("find", &find_nodes)
      .def("read_attribute", &read_attribute);
  module.def("columns_named_like_ends", &import::columns_named_like_ends);
  module.def("collect_numbers", &collect_numbers);
  module.def("collect_texts", &collect_texts);
  module.def("read_edge_file", [](const nb::bytes& path, ReadOptions options) {
    options.progress = heed_progress;
    return without_gil([&, name = text_of(path)] { return import::read_edge_file(name, options); });
  });
}

}  // namespace

void bind_loading(nb::module_& module, nb::class_<Client>& client) {
  bind_files(module);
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

  // `nodes` gives the node count, the id map, and any weights and times that a file had.
  client.def("load", [](const Client& self, const std::string& name, const Ids& sources,
                        const Ids& targets, const EdgeFile& nodes, const Attributes& node_attrs,
                        const Attributes& edge_attrs, const std::map<std::string, Ids>& splits,
                        const std::string& weight_attr, const std::string& time_attr,
                        Partitioner partitioner, const Ids& owners, LoadOptions options) {
    EdgeList edges = nodes.view();
    edges.sources = view_of(sources);
    edges.targets = view_of(targets);
    edges.node_attrs = views_of(node_attrs);
    std::ranges::copy(views_of(edge_attrs), std::back_inserter(edges.edge_attrs));
    if (!weight_attr.empty()) edges.weight_attr = weight_attr;
    if (!time_attr.empty()) edges.time_attr = time_attr;
    for (const auto& [split, ids] : splits) edges.splits.push_back({split, view_of(ids)});
    options.partition = {partitioner, view_of(owners)};
    options.progress = heed_progress;
    return without_gil([&] { return self.load(name, edges, options); });
  });
}

}  // namespace hopd::python
