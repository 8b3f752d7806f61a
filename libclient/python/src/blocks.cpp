// Lists where a batch's blocks lie in its memory, which Python copies whole and then slices.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "libclient/protocol/attributes.h"
#include "libclient/python/src/bindings.h"

namespace hopd::python {
namespace {

namespace nb = nanobind;

class LayoutLister {
 public:
  LayoutLister(const Batch& batch, const GraphInfo& graph, const SampleOptions& options)
      : batch_(batch), options_(options) {
    for (const NodeTypeInfo& type : graph.node_types) add_nodes(type.name);
    for (const RelationInfo& relation : graph.relations) {
      const SampledEdges& edges = graph.is_typed() ? batch.relations.at(relation.name) : batch;
      for (std::size_t layer = 0; layer < edges.blocks.size(); ++layer)
        add_block(relation, layer, edges.blocks[layer]);
    }
  }

  nb::tuple result() const { return nb::make_tuple(nb::tuple(arrays_), blocks_); }

 private:
  const SampledNodes& nodes_of(const std::string& type) const {
    return type.empty() ? batch_ : batch_.node_types.at(type);
  }

  // A node type's arrays have the layer -1. `columns` selects a range of a matrix's columns.
  void add(const std::string& owner, std::int64_t layer, const std::string& name,
           const Tensor& tensor, std::optional<Columns> columns = {}) {
    std::vector<std::int64_t> shape = tensor.shape();
    std::vector<std::int64_t> strides(shape.size(), 1);
    for (std::size_t axis = shape.size() - 1; axis > 0; --axis)
      strides[axis - 1] = strides[axis] * shape[axis];
    std::int64_t first = 0;
    if (tensor.data() != nullptr) {
      const auto bytes =
          static_cast<std::byte*>(tensor.data()) - static_cast<std::byte*>(batch_.memory.data());
      first = bytes / static_cast<std::int64_t>(bytes_of(tensor.dtype())) +
              (columns ? columns->first : 0);
    }
    if (columns) shape[1] = columns->count;
    arrays_.append(nb::make_tuple(owner, layer, name, name_of(tensor.dtype()),
                                  nb::tuple(nb::cast(shape)), nb::tuple(nb::cast(strides)), first));
  }

  void add_nodes(const std::string& type) {
    const SampledNodes& nodes = nodes_of(type);
    add(type, -1, "n_id", {nodes.node, DType::int64, {std::ssize(nodes.node)}});
    if (options_.disjoint)
      add(type, -1, "batch", {nodes.batch, DType::int64, {std::ssize(nodes.batch)}});
    for (const auto& [name, rows] : nodes.node_attrs) add(type, -1, "attrs." + name, rows);
    if (!nodes.features) return;
    add(type, -1, "features", *nodes.features);
    if (nodes.own_features) add(type, -1, "x", *nodes.features, nodes.own_features);
  }

  void add_block(const RelationInfo& relation, std::size_t layer, const Block& block) {
    const auto add_own = [&](const std::string& name, const Tensor& tensor,
                             std::optional<Columns> columns = {}) {
      add(relation.name, static_cast<std::int64_t>(layer), name, tensor, columns);
    };
    const BlockOptions asked = options_.blocks.value_or(BlockOptions{});
    blocks_.append(nb::make_tuple(relation.name, layer, block.num_sources, block.num_edges));
    add_own("offsets", block.offsets);
    if (const auto& features = nodes_of(relation.target_type).features;
        features && block.aggregated)
      add_own("aggregated", *features, block.aggregated);
    if (asked.aggregate && layer == 0) return;
    add_own("sources", block.sources);
    if (asked.transposed) {
      add_own("transposed_offsets", block.transposed_offsets);
      add_own("transposed_targets", block.transposed_targets);
      add_own("transposed_edges", block.transposed_edges);
    }
    if (options_.edge_ids) add_own("e_id", block.edge);
    for (const auto& [name, rows] : block.edge_attrs) add_own("attrs." + name, rows);
  }

  const Batch& batch_;
  const SampleOptions& options_;
  nb::list arrays_;
  nb::list blocks_;
};

}  // namespace

void bind_blocks(nb::module_& module, nb::class_<Graph>& graph) {
  nb::enum_<Reduce>(module, "Reduce")
      .value("mean", Reduce::mean)
      .value("sum", Reduce::sum)
      .value("max", Reduce::max);
  nb::class_<BlockOptions>(module, "BlockOptions")
      .def(nb::init<>())
      .def("use_features",
           [](BlockOptions& self, const std::string& name, std::string_view dtype) {
             self.features = name;
             self.dtype = protocol::dtype_named(dtype).value_or(DType::boolean);
           })
      .def_rw("aggregate", &BlockOptions::aggregate)
      .def_rw("transposed", &BlockOptions::transposed)
      .def_rw("padded_nodes", &BlockOptions::padded_nodes)
      .def_rw("padded_edges", &BlockOptions::padded_edges);
  graph.def("block_layout",
            [](const Graph& self, const Batch& batch, const SampleOptions& options) {
              return LayoutLister(batch, self.info(), options).result();
            });
}

}  // namespace hopd::python
