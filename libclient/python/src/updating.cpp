// The steps of libclient/load/update_builder.h. It borrows arrays, and _update.py keeps them alive.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "libclient/load/update_builder.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/packed.h"

namespace hopd::python {
namespace {

using load::UpdateBuilder;

using GivenIds = std::variant<Ids, Texts>;

load::NodeIds ids_in(const GivenIds& given) {
  if (const Ids* const numbers = std::get_if<Ids>(&given)) return view_of(*numbers);
  return std::get<Texts>(given);
}

void change_edges(UpdateBuilder& self, bool removes, const std::string& relation,
                  const GivenIds& sources, const GivenIds& targets) {
  run_without_gil([&, from = ids_in(sources), to = ids_in(targets)] {
    removes ? self.remove_edges(relation, from, to) : self.add_edges(relation, from, to);
  });
}

void read_edge_table(UpdateBuilder& self, bool removes, const std::string& relation,
                     const import::Source& source, const import::ReadOptions& options,
                     bool reverse) {
  run_without_gil([&] {
    self.read_edges(removes ? UpdateBuilder::Use::remove : UpdateBuilder::Use::add,
                    {relation, source}, options, reverse);
  });
}

void set_node_rows(UpdateBuilder& self, const std::string& type, const std::string& name,
                   const Packed& rows, const std::optional<GivenIds>& ids, bool converts) {
  run_without_gil(
      [&, file = borrow(name, rows), named = ids ? std::optional(ids_in(*ids)) : std::nullopt] {
        self.set_node_rows(type, file, named, converts);
      });
}

void set_edge_rows(UpdateBuilder& self, const std::string& relation, const std::string& name,
                   const Packed& rows, const Ids& ids, bool converts) {
  self.set_edge_rows(relation, borrow(name, rows),
                     ids.is_valid() ? std::optional(view_of(ids)) : std::nullopt, converts);
}

// `columns` holds three lists of column names: for the ids, the features and the label.
void read_node_tables(UpdateBuilder& self, const std::string& type,
                      const std::vector<std::pair<std::string, import::Source>>& attrs,
                      const std::vector<Texts>& columns, const import::ReadOptions& options) {
  load::NodeTables tables{.id = columns.at(0),
                          .features = columns.at(1),
                          .label = columns.at(2),
                          .time_attr = self.info().time_attr};
  for (const auto& [name, table] : attrs) tables.attrs.push_back({name, table});
  run_without_gil([&] { self.read_node_tables(type, std::move(tables), options); });
}

}  // namespace

void bind_updating(nb::module_& module) {
  nb::class_<UpdateBuilder>(module, "UpdateBuilder")
      .def(nb::init<Graph>())
      .def("change_edges", &change_edges)
      .def("read_edges", &read_edge_table)
      .def("add_count",
           nb::overload_cast<const std::string&, std::int64_t>(&UpdateBuilder::add_nodes))
      .def("add_nodes", [](UpdateBuilder& self, const std::string& type,
                           const GivenIds& nodes) { self.add_nodes(type, ids_in(nodes)); })
      .def("erase_nodes", [](UpdateBuilder& self, const std::string& type,
                             const GivenIds& nodes) { self.erase_nodes(type, ids_in(nodes)); })
      .def("set_node_rows", &set_node_rows, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("set_edge_rows", &set_edge_rows, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("drop_node_attr", &UpdateBuilder::drop_node_attr)
      .def("drop_edge_attr", &UpdateBuilder::drop_edge_attr)
      .def("set_split", [](UpdateBuilder& self, const std::string& type, const std::string& name,
                           const GivenIds& nodes) { self.set_split(type, name, ids_in(nodes)); })
      .def("drop_split", &UpdateBuilder::drop_split)
      .def("read_node_tables", &read_node_tables)
      .def("read_ids",
           [](UpdateBuilder& self, const std::string& type, const import::Source& source,
              const import::ReadOptions& options) {
             return without_gil([&] { return self.read_ids(type, source, options); });
           })
      .def("store",
           [](UpdateBuilder& self, const std::string& attribute, const std::string& dtype) {
             self.store[attribute] = protocol::dtype_named(dtype).value_or(DType::boolean);
           })
      .def("take_remarks", [](UpdateBuilder& self) { return take_remarks(self.remarks); })
      .def("send", [](UpdateBuilder& self) { return without_gil([&] { return self.send(); }); });
}

}  // namespace hopd::python
