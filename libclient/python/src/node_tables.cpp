// Node tables in files and in data frames, read by hopctl's rules.
#include <fmt/format.h>

#include "libclient/import/graph/masks.h"
#include "libclient/import/graph/table_keys.h"
#include "libclient/import/nodes/attribute_file.h"
#include "libclient/import/nodes/label_column.h"
#include "libclient/import/nodes/node_files.h"
#include "libclient/protocol/attributes.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/files.h"

namespace hopd::python {
namespace {

using import::AttributeKind;
using import::AttributeTable;
using import::ColumnChoice;
using import::NodeFile;
using import::NodeNumbering;
using Keys = nb::ndarray<const std::uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::span<const std::uint32_t> span_of(const Keys& keys) { return {keys.data(), keys.size()}; }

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

// `ids` are texts or integers.
template <class Column>
NumPyOf<std::uint32_t> keys_of(NodeNumbering& numbering, const Column& ids,
                               const std::string& column, const std::string& what) {
  return to_numpy(reading(what, [&] {
    import::TableKeys keys(numbering, protocol::quote(column));
    for (std::size_t row = 0; row < ids.size(); ++row) {
      try {
        keys.add(fmt::to_string(ids[row]));
      } catch (import::Fault& fault) {
        fault.where = fmt::format("row {}", row);
        throw;
      }
    }
    return std::move(keys).take();
  }));
}

nb::dict splits_in_mask(const NodeFile& nodes, const std::string& name, const std::string& dtype,
                        const std::vector<std::int64_t>& shape, const Bytes& bytes) {
  const AttributeView mask{{name, protocol::dtype_named(dtype).value_or(DType::float32), shape},
                           bytes.data()};
  nb::dict splits;
  for (auto& [split, members] : import::splits_in_mask(mask, nodes.num_nodes))
    splits[nb::cast(split)] = to_numpy(std::move(members));
  return splits;
}

void bind_columns(nb::module_& module) {
  nb::enum_<AttributeKind>(module, "AttributeKind")
      .value("features", AttributeKind::features)
      .value("labels", AttributeKind::labels)
      .value("times", AttributeKind::times)
      .value("other", AttributeKind::other)
      .value("members", AttributeKind::members);
  nb::class_<ColumnChoice>(module, "ColumnChoice")
      .def(nb::init<std::string, Texts>())
      .def_ro("values", &ColumnChoice::values)
      .def_rw("shares_table", &ColumnChoice::shares_table)
      .def("keep_from_features", &import::keep_from_features);
  nb::class_<import::NodeColumns>(module, "NodeColumns")
      .def_ro("id", &import::NodeColumns::id)
      .def_ro("values", &import::NodeColumns::values)
      .def_ro("left_out", &import::NodeColumns::left_out)
      .def_ro("rivals", &import::NodeColumns::rivals)
      .def("yields_to", &import::NodeColumns::yields_to);
  module.def("choose_columns", [](const Texts& names, AttributeKind kind,
                                  const ColumnChoice& choice, const std::string& what) {
    return reading(what, [&] { return import::choose_columns(names, names.size(), kind, choice); });
  });
}

void bind_numbering(nb::module_& module) {
  nb::class_<AttributeTable>(module, "AttributeTable")
      .def_ro("columns", &AttributeTable::columns)
      .def_prop_ro(
          "keys", [](const AttributeTable& self) { return to_numpy(std::vector(self.keys)); },
          nb::rv_policy::automatic);
  nb::class_<NodeNumbering>(module, "NodeNumbering")
      .def(nb::init<NodeFile&, const import::ReadOptions&>(), nb::keep_alive<1, 2>())
      .def("read_file",
           [](NodeNumbering& self, const nb::bytes& path, AttributeKind kind,
              const ColumnChoice& choice, const import::ReadOptions& options) {
             return without_gil([&, name = path_of(path)] {
               return import::read_attribute_file(name, kind, choice, options, self);
             });
           })
      .def("keys_of_texts", &keys_of<Texts>)
      .def("keys_of_numbers",
           [](NodeNumbering& self, const Ids& ids, const std::string& column,
              const std::string& what) { return keys_of(self, view_of(ids), column, what); })
      .def("count_known",
           [](NodeNumbering& self, const Texts& ids) {
             return std::ranges::count_if(ids, [&](auto& id) { return self.finder().has(id); });
           })
      .def("expect_array", &NodeNumbering::expect_array)
      .def("order_by", [](NodeNumbering& self, const Keys& keys) { self.order_by(span_of(keys)); })
      .def("finish",
           [](NodeNumbering& self, import::Remarks& remarks) {
             const auto numbers = without_gil([&] { return self.finish(remarks); });
             return to_numpy(std::vector(numbers.begin(), numbers.end()));
           })
      .def("numbers_of",
           [](const NodeNumbering& self, const Keys& keys) {
             std::vector<std::int64_t> numbers(keys.size());
             for (std::size_t i = 0; i < keys.size(); ++i) numbers[i] = self.number_of(keys(i));
             return to_numpy(std::move(numbers));
           })
      .def("check_complete",
           [](const NodeNumbering& self, const Keys& keys, const std::string& what) {
             reading(what, [&] {
               import::check_complete(self, span_of(keys), "a row");
               return true;
             });
           })
      .def("by_node", [](const NodeNumbering& self, AttributeTable& table, const std::string& name,
                         import::Remarks& remarks) {
        import::AttributeFile file =
            without_gil([&] { return import::by_node(std::move(table), name, self, remarks); });
        return nb::make_tuple(packed(file), file.has_dates);
      });
}

}  // namespace

void bind_node_tables(nb::module_& module) {
  module.def("labels_in",
             [](const Texts& cells, const std::string& column, const std::string& what) {
               AttributeTable table = reading(what, [&] {
                 import::LabelColumn labels(protocol::quote(column));
                 for (const std::string& cell : cells) labels.add(import::trimmed(cell));
                 return std::move(labels).take();
               });
               return packed(table.file);
             });
  bind_columns(module);
  bind_numbering(module);
  nb::class_<NodeFile>(module, "NodeFile")
      .def(nb::init<std::string, std::uint64_t>())
      .def_rw("type", &NodeFile::type)
      .def_ro("num_nodes", &NodeFile::num_nodes)
      .def_prop_ro("mapped", [](const NodeFile& self) { return !self.ids.empty(); })
      .def("allow_more", [](NodeFile& self) { self.range = import::NodeRange::to_largest; })
      .def("find", &find_nodes)
      .def("splits_in_mask", &splits_in_mask)
      .def("read_nodes", [](const NodeFile& self, const nb::bytes& path,
                            const import::ReadOptions& options, import::Remarks& remarks) {
        return to_numpy(without_gil([&, name = path_of(path)] {
          return import::read_nodes(name, self, options, remarks);
        }));
      });
}

}  // namespace hopd::python
