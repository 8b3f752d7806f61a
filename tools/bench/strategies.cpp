#include "kernels/rules/random.h"
#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::uint32_t kTimeSpan = 1'000'000;

// `count` numbers from `least` to below `end`.
template <class T>
std::vector<T> random_values(std::size_t count, std::uint32_t least, std::uint32_t end) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t value = least + kernels::random_below(least + end, i, end - least);
    values[i] = static_cast<T>(value);
  }
  return values;
}

// Each strategy gets a graph with only what it needs, since a timed graph must also store edge ids.
class Ways {
 public:
  explicit Ways(const Settings& settings) : settings_(settings), bed_(settings) {}

  Json measure() && {
    const GeneratedEdges edges = generate_edges(settings_.nodes);
    const EdgeList list{edges.sources, edges.targets, settings_.nodes};
    const Workload plain(bed_.hold("plain", list), bed_.device, 1);
    time_way("uniform", plain, {});
    time_typed(edges, plain);
    time_way("disjoint", plain, {.disjoint = true});
    time_timed(list);
    const Workload weighted(with_weights(list), bed_.device, 1);
    time_way("weighted", weighted, {.strategy = Strategy::weighted});
    time_way("weighted, replace", weighted, {.strategy = Strategy::weighted, .replace = true});
    time_way("labor", plain, {.strategy = Strategy::labor});
    time_walks("uniform", plain, {});
    time_walks("weighted", weighted, {.weighted = true});
    time_walks("node2vec", plain, {.p = 2, .q = 0.5});
    time_hub();
    return std::move(figures_);
  }

 private:
  Graph with_weights(EdgeList list) const {
    const auto weights = random_values<float>(list.sources.size(), 1, 1001);
    list.edge_attrs = {{{"weight", DType::float32, {std::ssize(weights)}}, weights.data()}};
    list.weight_attr = "weight";
    return bed_.hold("weighted", list);
  }

  SampleOptions standard(SampleOptions options) const {
    options.fanouts = JobShape().fanouts;
    options.edge_ids = true;
    options.device = bed_.device;
    return options;
  }

  template <class MakeStream>
  void time_stream(const char* name, MakeStream make_stream) {
    announce(name);
    double batches = 0;
    std::size_t edges = 0;
    std::size_t nodes = 0;
    const auto count = [&](std::size_t, const Batch& batch, bool) {
      ++batches;
      edges += batch.row.size();
      nodes += batch.node.size();
      for (const auto& [relation, each] : batch.relations) edges += each.row.size();
      for (const auto& [type, each] : batch.node_types) nodes += each.node.size();
    };
    const Json time =
        shown(repeat(settings_, [&] { return time_epoch(settings_, make_stream(), count); }));
    figures_["ways"].push_back({{"name", name},
                                {"microseconds_a_batch", time},
                                {"edges", static_cast<double>(edges) / batches},
                                {"nodes", static_cast<double>(nodes) / batches}});
  }

  void time_way(const char* name, const Workload& workload, const SampleOptions& options) {
    time_stream(name, [&] { return workload.graph().stream(workload.nodes(), standard(options)); });
  }

  // Even nodes are one type and odd ones another. A node's two relations share its fanouts.
  void time_typed(const GeneratedEdges& edges, const Workload& plain) {
    const std::array<const char*, 4> relations{"even:to:even", "odd:to:even", "even:to:odd",
                                               "odd:to:odd"};
    std::array<GeneratedEdges, 4> parts;
    for (std::size_t i = 0; i < edges.sources.size(); ++i) {
      GeneratedEdges& part = parts.at(edges.sources[i] % 2 + 2 * (edges.targets[i] % 2));
      part.sources.push_back(edges.sources[i] / 2);
      part.targets.push_back(edges.targets[i] / 2);
    }
    TypedEdgeList list{
        .node_types = {{"even", (settings_.nodes + 1) / 2}, {"odd", settings_.nodes / 2}}};
    SampleOptions options = standard({});
    for (std::size_t i = 0; i < parts.size(); ++i) {
      list.relations.push_back({relations.at(i), parts.at(i).sources, parts.at(i).targets});
      for (const std::int64_t fanout : options.fanouts) {
        options.relation_fanouts[relations.at(i)].push_back((fanout + (i % 2 == 0 ? 1 : 0)) / 2);
      }
    }
    const Graph graph = bed_.client.load_typed("typed", list, {.temporary = true});
    std::vector<std::int64_t> seeds;
    for (const std::int64_t node : plain.nodes()) {
      if (node % 2 == 0) seeds.push_back(node / 2);
    }
    time_stream("typed", [&] { return graph.stream_typed({{"even", seeds}}, options); });
  }

  // Seed times lie in the later half, so a target may use three quarters of its column on average.
  void time_timed(EdgeList list) {
    const auto times = random_values<std::uint32_t>(list.sources.size(), 0, kTimeSpan);
    list.edge_attrs = {{{"time", DType::uint32, {std::ssize(times)}}, times.data()}};
    list.time_attr = "time";
    const Workload timed(bed_.hold("timed", list), bed_.device, 1);
    const auto limits = random_values<std::int64_t>(timed.nodes().size(), kTimeSpan / 2, kTimeSpan);
    time_way("temporal", timed, {.seed_times = limits});
    time_way("latest", timed, {.strategy = Strategy::latest, .seed_times = limits});
  }

  void time_walks(const char* name, const Workload& workload, WalkOptions options) {
    const auto starts =
        workload.nodes().first(std::min<std::size_t>(workload.nodes().size(), 65'536));
    options.length = 40;
    options.device = bed_.device;
    const Json time =
        time_calls(settings_, [&](std::size_t) { workload.graph().walk(starts, options); });
    figures_["walks"].push_back(
        {{"name", name}, {"microseconds", time}, {"steps", std::ssize(starts) * options.length}});
  }

  // Ten picks from one column, which has 10M entries at the standard size.
  void time_hub() {
    const std::int64_t entries = settings_.nodes * 10'000'000 / kStandardNodes;
    std::vector<std::int32_t> sources(entries);
    std::iota(sources.begin(), sources.end(), 0);
    const std::vector<std::int32_t> targets(entries);
    const Graph graph = with_weights({sources, targets});
    figures_["hub_entries"] = entries;
    for (const auto& [name, strategy] : {std::pair("reservoir", Strategy::reservoir),
                                         {"weighted", Strategy::weighted},
                                         {"labor", Strategy::labor}}) {
      const SampleOptions options{.fanouts = {10}, .strategy = strategy, .device = bed_.device};
      figures_["hub_microseconds"][name] =
          time_calls(settings_, [&](std::size_t) { graph.sample({0}, options); });
    }
  }

  Settings settings_;
  Testbed bed_;
  Json figures_{{"model", bed_.engine.model}};
};

}  // namespace

Json measure_strategies(const Settings& settings) { return Ways(settings).measure(); }

std::string report_strategies(const Json& figures) {
  std::string text = fmt::format("{}\n\n{:<19}{:<32}{:>9}{:>9}  an edge, times uniform's\n",
                                 figures["model"].get<std::string>(), "", "microseconds a batch",
                                 "edges", "nodes");
  const auto an_edge = [](const Json& way) {
    return median_of(way["microseconds_a_batch"]) / way["edges"].get<double>();
  };
  for (const Json& way : figures["ways"]) {
    text += fmt::format("{:<19}{:<32}{:>9.0f}{:>9.0f}  {:.2f}\n", way["name"].get<std::string>(),
                        spread_text(way["microseconds_a_batch"], 1), way["edges"].get<double>(),
                        way["nodes"].get<double>(), an_edge(way) / an_edge(figures["ways"][0]));
  }
  text += fmt::format("\nwalks of {} steps in all, microseconds\n",
                      figures["walks"][0]["steps"].dump());
  for (const Json& walk : figures["walks"]) {
    text += fmt::format("{:<19}{}\n", walk["name"].get<std::string>(),
                        spread_text(walk["microseconds"], 0));
  }
  text +=
      fmt::format("\n10 picks from a column of {}, microseconds\n", figures["hub_entries"].dump());
  for (const auto& [name, time] : figures["hub_microseconds"].items()) {
    text += fmt::format("{:<19}{}\n", name, spread_text(time, 0));
  }
  return text;
}

}  // namespace hopd::bench
