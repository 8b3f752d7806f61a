// Where a load's data come from, and how they are to be read.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>

#include "libclient/import/formats/parts.h"
#include "libclient/import/graph/edge_numbers.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/packed.h"
#include "libclient/python/src/readers.h"

namespace hopd::python {
namespace {

using import::ReadOptions;
using import::Source;

// A column from Python: its numbers or its texts, a mask of missing cells, and any fault in it.
using GivenColumn = std::tuple<std::optional<Packed>, std::optional<Texts>, Bytes, std::string>;

import::Column column_from(GivenColumn given) {
  auto& [numbers, texts, missing, fault] = given;
  import::Column column{
      .texts = std::move(texts),
      .missing = std::vector<bool>(missing.data(), missing.data() + missing.size()),
      .fault = fault};
  if (!numbers) return column;
  const Bytes& bytes = std::get<Bytes>(*numbers);
  column.numbers = borrow("", *numbers);
  column.numbers.borrowed = nullptr;
  column.numbers.values.assign(bytes.data(), bytes.data() + bytes.size());
  return column;
}

// The caller keeps `read_column` alive.
Source source_of_columns(const Texts& names, nb::handle read_column, const Texts& index) {
  const auto decode = [read_column](std::size_t place) {
    const nb::gil_scoped_acquire held;
    return column_from(nb::cast<GivenColumn>(read_column(place)));
  };
  return {.frame = std::make_shared<import::Frame>(import::Frame{names, decode, index})};
}

// Parses times. Returns their dtype, their bytes, and whether they are dates.
nb::tuple times_in(const Texts& texts, const std::string& date_format, const std::string& what) {
  import::AttributeFile times = reading(what, [&] {
    import::TimeList list(date_format);
    for (const std::string& each : texts) list.add(protocol::trimmed(each));
    return std::move(list).attribute("");
  });
  return nb::make_tuple(
      std::string(name_of(times.info.dtype)),
      to_numpy(std::vector<std::uint8_t>(times.values.begin(), times.values.end())),
      times.has_dates);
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
      .def("__init__",
           [](ReadOptions* self) {
             new (self) ReadOptions(with_python_readers());
             self->progress = [](double /*share*/) { check_signals(); };
           })
      .def_rw("header", &ReadOptions::header)
      .def_rw("ids", &ReadOptions::ids)
      .def_rw("encoding", &ReadOptions::encoding)
      .def_rw("undirected", &ReadOptions::undirected)
      .def_rw("has_node_tables", &ReadOptions::has_node_tables)
      .def_rw("edge_columns", &ReadOptions::edge_columns)
      .def_prop_ro("names_table_layout",
                   [](const ReadOptions& self) {
                     return !self.source_column.empty() || self.header ||
                            !self.by_relation.empty() || self.format > import::Format::edge_list;
                   })
      .def("name_columns",
           [](ReadOptions& self, const std::string& relation, const Texts& texts,
              import::Format format) {
             const import::RelationOptions own{texts.at(0), texts.at(1), texts.at(2),
                                               texts.at(3), texts.at(4), format};
             if (!relation.empty()) return void(self.by_relation[relation] = own);
             std::tie(self.source_column, self.target_column, self.weight_column, self.time_column,
                      self.date_format, self.format) =
                 std::tie(own.source, own.target, own.weight, own.time, own.date_format,
                          own.format);
           })
      .def("keep_to_limits_of", [](ReadOptions& self, const Client& client) {
        self.limits = without_gil([&] { return client.status(); }).limits;
      });
}

}  // namespace

void bind_reading(nb::module_& module) {
  bind_read_options(module);
  nb::class_<Source>(module, "Source")
      .def_static("of_files", [](const Paths& paths) { return Source{paths_of(paths)}; })
      .def_static(
          "of_stream",
          [](const nb::handle& capsule, const Texts& index) {
            return Source{.frame = std::make_shared<import::Frame>(frame_in(capsule, index))};
          })
      .def_static("of_columns", &source_of_columns, nb::keep_alive<0, 2>());
  module.def("matches_a_file", [](const nb::bytes& pattern) {
    const Texts paths = paths_of({pattern});
    return reading(paths[0], [&] { return import::part_files(paths) != paths; });
  });
  module.def("times_in", &times_in);
}

}  // namespace hopd::python
