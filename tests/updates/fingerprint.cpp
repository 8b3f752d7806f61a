#include "tests/updates/fingerprint.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace hopd::test {
namespace {

class Reader {
 public:
  Reader(const Graph& graph, const Reading& reading)
      : graph_(graph), info_(graph.info()), reading_(reading) {
    std::mt19937_64 random(reading.seed);
    for (const NodeTypeInfo& type : info_.node_types) {
      Ids& nodes = nodes_.emplace_back(Ids{0, 1, type.num_nodes - 1});
      while (nodes.size() < 24)
        nodes.push_back(static_cast<std::int64_t>(random() % type.num_nodes));
      for (const AttributeInfo& each : type.attrs) all_.node_attrs.push_back(each.name);
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      seeds_.push_back({info_.node_types[i].name, nodes_[i]});
      while (times_.size() < 24 * seeds_.size())
        times_.push_back(static_cast<std::int64_t>(random() % 4000));
    }
    for (const AttributeInfo& each : info_.relations[0].attrs) all_.edge_attrs.push_back(each.name);
  }

  Fingerprint read() && {
    for (const NodeTypeInfo& type : info_.node_types) read_nodes(type);
    for (std::size_t i = 0; i < info_.relations.size(); ++i) read_edges(i);
    for (std::size_t i = 0; i < kStrategies.size(); ++i) sample_by(static_cast<Strategy>(i));
    sample_otherwise();
    for (const bool weighted : {false, info_.relations[0].has_weights}) {
      const WalkOptions options{
          6, weighted, 0.5, 2, reading_.seed, reading_.device, info_.relations[0].name};
      results_[fmt::format("walk {}", weighted)] = graph_.walk(nodes_[0], options).node.to_bytes();
    }
    return std::move(results_);
  }

 private:
  template <class Values>
  void add(const std::string& name, const Values& values) {
    const std::span bytes = std::as_bytes(std::span(values));
    results_[name].assign(bytes.begin(), bytes.end());
  }

  void add_ids(const std::string& name, std::size_t relation, Ids ids) {
    if (!reading_.edge_ids.empty())
      std::ranges::transform(ids, ids.begin(),
                             [&](std::int64_t id) { return reading_.edge_ids[relation].at(id); });
    add(name, ids);
  }

  void add_batch(const std::string& name, const Batch& batch) {
    for (const NodeTypeInfo& type : info_.node_types) {
      const SampledNodes& nodes = info_.is_typed() ? batch.node_types.at(type.name) : batch;
      add(fmt::format("{} {} node", name, type.name), nodes.node.to_vector());
      for (const auto& [key, rows] : nodes.node_attrs)
        results_[fmt::format("{} {} {}", name, type.name, key)] = rows.to_bytes();
      if (nodes.features)
        results_[fmt::format("{} {} features", name, type.name)] = nodes.features->to_bytes();
    }
    for (std::size_t i = 0; i < info_.relations.size(); ++i) {
      const std::string own = name + " " + info_.relations[i].name;
      const SampledEdges& edges =
          info_.is_typed() ? batch.relations.at(info_.relations[i].name) : batch;
      add(own + " row", edges.row.to_vector());
      add(own + " col", edges.col.to_vector());
      add_ids(own + " edge", i, edges.edge.to_vector());
      for (const auto& [key, rows] : edges.edge_attrs)
        results_[fmt::format("{} {}", own, key)] = rows.to_bytes();
    }
  }

  void sample_by(Strategy strategy) {
    const StrategyInfo known = info_of(strategy);
    const bool has_times = !info_.time_attr.empty();
    if ((known.needs_weights && info_.weight_attr.empty()) || (known.needs_times && !has_times))
      return;
    SampleOptions options = all_;
    options.strategy = strategy;
    for (const Ids& fanouts : {Ids{5, 3}, Ids{150}}) {
      const auto draw = [&](const char* how) {
        options.fanouts = fanouts;
        add_batch(fmt::format("{} {} {}", known.name, fanouts[0], how),
                  graph_.sample_typed(seeds_, options));
      };
      draw("plainly");
      options.replace = known.may_replace;
      if (options.replace) draw("with replacement");
      options.replace = false;
      if (!has_times) continue;
      options.seed_times = times_;
      draw("by time");
      options.window = 700;
      options.strict = true;
      draw("in a window");
      options = all_;
      options.strategy = strategy;
    }
  }

  void sample_otherwise() {
    std::vector<Ids> all;
    std::vector<TypedIds> lists;
    all.reserve(info_.node_types.size());
    lists.reserve(info_.node_types.size());
    for (const NodeTypeInfo& type : info_.node_types)
      lists.push_back({type.name, all.emplace_back(first_ids(type.num_nodes))});
    add_batch("subgraph", graph_.subgraph_typed(
                              lists, {true, reading_.device, all_.node_attrs, all_.edge_attrs}));
    SampleOptions options = all_;
    options.fanouts = {-1};
    add_batch("everything", graph_.sample_typed(lists, options));
    add_batch("blocks",
              graph_.sample_typed(
                  seeds_, {.fanouts = {4, 4},
                           .seed = reading_.seed,
                           .device = reading_.device,
                           .blocks = BlockOptions{.features = "x", .aggregate = Reduce::mean}}));
  }

  void read_nodes(const NodeTypeInfo& type) {
    const std::string name = "nodes " + type.name;
    add(name + " counts", Ids{type.num_nodes, type.unused_ids});
    add(name, graph_.nodes(type.name));
    for (const std::string& split : type.splits)
      add(fmt::format("{} {}", name, split), graph_.split(split, type.name));
    const std::vector<std::string> ids = graph_.to_ids(first_ids(type.num_nodes), type.name);
    add(name + " ids", fmt::format("{}", fmt::join(ids, " ")));
    add(name + " found", graph_.find_index(ids, type.name));
    if (!reading_.maps_arrays) return;
    const SharedAttribute x = graph_.node_attr("x", type.name);
    add(name + " x", std::span(static_cast<const float*>(x.data), 3 * type.num_nodes));
  }

  void read_edges(std::size_t index) {
    const RelationInfo& relation = info_.relations[index];
    const std::string name = "edges " + relation.name;
    add(name + " counts", Ids{relation.num_edges, relation.max_in_degree});
    if (!reading_.maps_arrays) return;
    const Csc csc = graph_.csc(relation.name);
    add(name + " offsets", csc.offsets);
    add(name + " sources",
        std::span(static_cast<const std::uint32_t*>(csc.sources.data()), csc.sources.size()));
    const Ids ids = csc.edge_ids.empty() ? first_ids(relation.num_edges)
                                         : Ids(csc.edge_ids.begin(), csc.edge_ids.end());
    add_ids(name + " ids", index, ids);
    if (std::ranges::count(relation.attrs, "rating", &AttributeInfo::name) == 0) return;
    const SharedAttribute shared = graph_.edge_attr("rating", relation.name);
    std::vector<std::int32_t> ratings(ids.size());
    std::ranges::transform(ids, ratings.begin(), [&](std::int64_t id) {
      return static_cast<const std::int32_t*>(shared.data)[id];
    });
    add(name + " ratings", ratings);
  }

  const Graph& graph_;
  const GraphInfo& info_;
  const Reading& reading_;
  std::vector<Ids> nodes_;
  std::vector<TypedIds> seeds_;
  Ids times_;
  SampleOptions all_{.edge_ids = true, .seed = reading_.seed, .device = reading_.device};
  Fingerprint results_;
};

}  // namespace

Fingerprint fingerprint_of(const Graph& graph, const Reading& reading) {
  return Reader(graph, reading).read();
}

std::vector<std::string> differences(const Fingerprint& one, const Fingerprint& other) {
  Fingerprint differing;
  std::ranges::set_symmetric_difference(one, other, std::inserter(differing, differing.end()));
  std::vector<std::string> names;
  for (const auto& [name, bytes] : differing) names.push_back(name);
  return names;
}

}  // namespace hopd::test
