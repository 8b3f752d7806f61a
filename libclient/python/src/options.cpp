#include "libclient/protocol/options.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"

namespace hopd::python {
namespace {

template <class T>
std::vector<T> copy_of(const Values<T>& values) {
  return {values.data(), values.data() + values.size()};
}

template <class T>
void use_times(SampleOptions& options, const Values<T>& times) {
  options.seed_times = copy_of(times);
}

// Binds the options that are declared, and lists them in `declared` for _options.py to check.
template <class Options>
nb::class_<Options> bind_declared(nb::module_& module, const char* name) {
  nb::class_<Options> bound(module, name);
  nb::list declared;
  protocol::for_each_option<Options>(
      [&]<class Value>(const protocol::Option<Options, Value>& option) {
        const auto member = option.member;
        nb::object kind;  // A Python type, or the names of a choice.
        if constexpr (std::is_enum_v<Value>) {
          kind = nb::cast(protocol::choices_of(Value{}));
          bound.def_prop_rw(
              option.name, [member](const Options& self) { return static_cast<int>(self.*member); },
              [member](Options& self, int place) { self.*member = static_cast<Value>(place); });
        } else {
          kind = nb::borrow(nb::cast(static_cast<Value>(0)).type());
          bound.def_rw(option.name, member);
        }
        declared.append(nb::make_tuple(option.name, kind, option.help,
                                       option.needs != nullptr ? option.needs : "", option.least,
                                       option.most));
      });
  bound.def(nb::init<>()).attr("declared") = declared;
  return bound;
}

}  // namespace

void bind_options(nb::module_& module) {
  std::vector<std::string> may_replace;
  for (const StrategyInfo& each : kStrategies) {
    if (each.may_replace) may_replace.emplace_back(each.name);
  }
  module.attr("STRATEGIES_THAT_REPLACE") = may_replace;
  bind_declared<StreamOptions>(module, "StreamOptions");
  bind_declared<LinkOptions>(module, "LinkOptions")
      .def("use_weights",
           [](LinkOptions& self, const Values<double>& sources, const Values<double>& targets) {
             self.source_weights = copy_of(sources);
             self.target_weights = copy_of(targets);
           })
      .def_rw("relation", &LinkOptions::relation)
      .def_rw("reverse_relation", &LinkOptions::reverse_relation);
  bind_declared<SampleOptions>(module, "SampleOptions")
      .def_rw("fanouts", &SampleOptions::fanouts)
      .def_rw("relation_fanouts", &SampleOptions::relation_fanouts)
      .def_rw("edge_ids", &SampleOptions::edge_ids)
      .def_rw("node_attrs", &SampleOptions::node_attrs)
      .def_rw("edge_attrs", &SampleOptions::edge_attrs)
      .def_rw("blocks", &SampleOptions::blocks)
      .def("exclude_edges",
           [](SampleOptions& self, const std::string& relation, const Values<std::int64_t>& ids) {
             self.excluded_edges[relation] = copy_of(ids);
           })
      .def("use_integer_times", &use_times<std::int64_t>)
      .def("use_float_times", &use_times<double>)
      .def("use_gpu", [](SampleOptions& self, int gpu) { self.device = Device::cuda(gpu); });
  bind_declared<WalkOptions>(module, "WalkOptions")
      .def_rw("relation", &WalkOptions::relation)
      .def("use_gpu", [](WalkOptions& self, int gpu) { self.device = Device::cuda(gpu); });
}

}  // namespace hopd::python
