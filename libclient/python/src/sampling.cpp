#include <hopd/epoch.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/dlpack.h"
#include "libclient/python/src/waiting.h"

namespace hopd::python {
namespace {

// record_stream treats all streams alike, except the legacy default one.
constexpr std::uintptr_t kPerThreadStream = 2;

CUstream_st* stream_at(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python knows a stream by its address.
  return reinterpret_cast<CUstream_st*>(address);
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("dtype", [](const Tensor& self) { return name_of(self.dtype()); })
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("gpu",
                   [](const Tensor& self) {
                     const Device device = self.device();
                     return device.is_cuda() ? std::optional(device.index()) : std::nullopt;
                   })
      .def("to_dlpack", &to_dlpack)
      .def("allow_any_stream",
           [](const Tensor& self) { self.record_stream(stream_at(kPerThreadStream)); })
      .def("host_bytes", [](const Tensor& self) {
        const auto copy = self.device().is_cuda()
                              ? std::make_shared<std::vector<std::byte>>(
                                    without_gil([&] { return self.to_bytes(); }))
                              : nullptr;
        const std::span bytes(static_cast<std::uint8_t*>(copy ? copy->data() : self.data()),
                              self.size_bytes());
        return copy ? to_numpy(bytes, copy) : to_numpy(bytes, std::make_shared<Tensor>(self));
      });
}

template <class Part>
auto as_tensor(Array Part::* field) {
  return [field](const Part& self) {
    return Tensor(self.*field, DType::int64, {std::ssize(self.*field)});
  };
}

// A plain graph's node type and relation have empty names.
void bind_batch(nb::module_& module) {
  nb::class_<SampledNodes>(module, "SampledNodes")
      .def_prop_ro("node", as_tensor(&SampledNodes::node))
      .def_prop_ro("batch", as_tensor(&SampledNodes::batch))
      .def_ro("counts", &SampledNodes::num_sampled_nodes)
      .def_prop_ro(
          "attrs", [](const SampledNodes& self) { return self.node_attrs; }, nb::rv_policy::move);
  nb::class_<SampledEdges>(module, "SampledEdges")
      .def_prop_ro("row", as_tensor(&SampledEdges::row))
      .def_prop_ro("col", as_tensor(&SampledEdges::col))
      .def_prop_ro("edge", as_tensor(&SampledEdges::edge))
      .def_prop_ro("edge_index",
                   [](const SampledEdges& self) {
                     return Tensor(self.row, DType::int64, {2, std::ssize(self.row)});
                   })
      .def_ro("counts", &SampledEdges::num_sampled_edges)
      .def_prop_ro(
          "attrs", [](const SampledEdges& self) { return self.edge_attrs; }, nb::rv_policy::move);
  nb::class_<Batch>(module, "Batch")
      .def("nodes",
           [](const Batch& self) {
             return self.node_types.empty() ? std::map<std::string, SampledNodes>{{"", self}}
                                            : self.node_types;
           })
      .def("edges",
           [](const Batch& self) {
             return self.relations.empty() ? std::map<std::string, SampledEdges>{{"", self}}
                                           : self.relations;
           })
      .def("links",
           [](const Batch& self) {
             return nb::make_tuple(to_numpy(self.links.sources), to_numpy(self.links.targets),
                                   self.links.positives);
           })
      .def("fence", [](const Batch& self, std::uintptr_t stream) { self.fence(stream_at(stream)); })
      .def_ro("memory", &Batch::memory)
      .def_ro("version", &Batch::version)
      .def_ro("seed", &Batch::seed);
}

using Lists = std::vector<std::pair<std::string, Ids>>;

std::vector<TypedIds> views_of(const Lists& lists) {
  std::vector<TypedIds> views;
  for (const auto& [type, ids] : lists) views.push_back({type, view_of(ids)});
  return views;
}

template <class Owner>
NumPyOf<const std::int64_t> order_of(const Owner& self) {
  return {self.order().data(), {self.order().size()}};
}

void bind_read_ahead(nb::module_& module) {
  nb::class_<Epoch>(module, "Epoch")
      .def(nb::init<std::size_t, std::uint64_t, const StreamOptions&>())
      .def_prop_ro("order", &order_of<Epoch>)
      .def("seed_of", &Epoch::seed_of);
  nb::class_<BatchQueue>(module, "BatchQueue")
      .def_prop_ro("room", &BatchQueue::room)
      .def("push",
           [](BatchQueue& self, const Lists& seeds, const SampleOptions& options) {
             run_without_gil([&, ids = views_of(seeds)] { self.push(ids, options); });
           })
      .def("push_links",
           [](BatchQueue& self, const Ids& sources, const Ids& targets,
              const SampleOptions& options) {
             run_without_gil([&, from = view_of(sources), to = view_of(targets)] {
               self.push_links(from, to, options);
             });
           })
      .def("pop", [](BatchQueue& self) { return without_gil([&] { return self.pop(); }); });
}

}  // namespace

void bind_sampling(nb::module_& module, nb::class_<Graph>& graph) {
  bind_tensor(module);
  bind_batch(module);
  bind_blocks(module, graph);
  bind_options(module);
  bind_read_ahead(module);
  nb::class_<Stream>(module, "Stream")
      .def_prop_ro("size", &Stream::size)
      .def_prop_ro("position", &Stream::position)
      .def_prop_ro("seed", &Stream::seed)
      .def_prop_ro("order", &order_of<Stream>)
      .def("next", [](Stream& self) { return without_gil([&] { return self.next(); }); });

  graph
      .def("sample",
           [](const Graph& self, const Lists& seeds, const SampleOptions& options) {
             return without_gil(
                 [&, ids = views_of(seeds)] { return self.sample_typed(ids, options); });
           })
      .def("walk",
           [](const Graph& self, const Ids& starts, const WalkOptions& options) {
             const Walks walks =
                 without_gil([&, ids = view_of(starts)] { return self.walk(ids, options); });
             return std::pair(walks.node, walks.seed);
           })
      .def("sample_links",
           [](const Graph& self, const Ids& sources, const Ids& targets,
              const SampleOptions& options, const LinkOptions& links) {
             return without_gil([&, from = view_of(sources), to = view_of(targets)] {
               return self.sample_links(from, to, options, links);
             });
           })
      .def("stream_links",
           [](const Graph& self, const Ids& sources, const Ids& targets,
              const SampleOptions& options, const LinkOptions& links, const StreamOptions& stream) {
             return without_gil([&, from = view_of(sources), to = view_of(targets)] {
               return self.stream_links(from, to, options, links, stream);
             });
           })
      .def("subgraph",
           [](const Graph& self, const Lists& nodes, const SampleOptions& options,
              bool allow_repeats) {
             return without_gil([&, ids = views_of(nodes)] {
               return self.subgraph_typed(
                   ids, {options.edge_ids, options.device, options.node_attrs, options.edge_attrs,
                         allow_repeats});
             });
           })
      .def(
          "queue",
          [](const Graph& self, const LinkOptions& links,
             std::optional<std::size_t> read_ahead_bytes) {
            return without_gil(
                [&] { return self.queue({.read_ahead_bytes = read_ahead_bytes, .links = links}); });
          },
          nb::arg(), nb::arg().none())
      .def("stream", [](const Graph& self, const Lists& seeds, const SampleOptions& options,
                        const StreamOptions& stream) {
        return without_gil(
            [&, ids = views_of(seeds)] { return self.stream_typed(ids, options, stream); });
      });
}

}  // namespace hopd::python
