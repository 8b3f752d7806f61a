#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "tools/bench/baselines.h"
#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::int64_t kFloats = 100;
constexpr std::uint64_t kRowBytes = kFloats * sizeof(float);

struct Case {
  const char* name;
  std::uint64_t percent;  // The GPU has room for this share of the features as they are given.
  bool is_int8 = false;
};

class FeaturedGraph {
 public:
  FeaturedGraph(std::int64_t nodes, GeneratedEdges edges)
      : nodes_(nodes), edges_(std::move(edges)), features_(nodes * kFloats) {
    for (std::size_t i = 0; i < features_.size(); ++i) features_[i] = static_cast<float>(i % 1009);
  }

  std::string config_for(std::uint64_t percent) const {
    const std::uint64_t topology = 8 * (nodes_ + 1) + 4 * edges_.sources.size();
    return fmt::format("memory.gpu_graphs = {}", topology + nodes_ * kRowBytes * percent / 100);
  }

  Graph load(const Testbed& bed, bool is_int8 = false) const {
    LoadOptions options{.temporary = true};
    if (is_int8) options.store["x"] = DType::int8;
    const AttributeView x{{"x", DType::float32, {nodes_, kFloats}}, features_.data()};
    return bed.client.load(
        kGraphName, {.sources = edges_.sources, .targets = edges_.targets, .node_attrs = {x}},
        options);
  }

  void check(const Batch& batch, double largest_error) const {
    const std::vector<std::byte> gathered = batch.node_attrs.at("x").to_bytes();
    const std::byte* next = gathered.data();
    for (const std::int64_t node : batch.node.to_vector()) {
      for (const float wanted : std::span(features_).subspan(node * kFloats, kFloats)) {
        float value = 0;
        std::memcpy(&value, std::exchange(next, next + sizeof value), sizeof value);
        if (!(std::abs(value - wanted) <= largest_error))
          throw std::runtime_error("a gathered row is not its node's");
      }
    }
  }

 private:
  std::int64_t nodes_;
  GeneratedEdges edges_;
  std::vector<float> features_;
};

// The last batch of each repeat is checked.
Json time_with_features(Workload& workload, const Settings& settings, const FeaturedGraph& graph) {
  return shown(repeat(settings, [&] {
    Batch kept;
    const double time = time_epoch(settings, workload.stream_with_features(),
                                   [&](std::size_t, const Batch& batch, bool last) {
                                     if (last) kept = batch;
                                   });
    graph.check(kept, workload.graph().info().node_attrs.front().largest_error);
    return time;
  }));
}

// Nine in ten edges stay within one of 20 communities, and the seeds are those of the first.
Json measure_community(const Settings& settings) {
  announce("one community, with a tenth of the features on the GPU");
  const auto size = static_cast<std::int32_t>(settings.nodes / 20);
  GeneratedEdges edges = generate_edges(settings.nodes);
  for (std::size_t i = 0; i < edges.sources.size(); ++i) {
    if (i % 10 != 0)
      edges.sources[i] = std::min(edges.targets[i] / size, 19) * size + edges.sources[i] % size;
  }
  const FeaturedGraph featured(settings.nodes, std::move(edges));
  const Testbed bed(settings, featured.config_for(10));
  const Graph graph = featured.load(bed);
  std::vector<std::int64_t> seeds(size);
  std::iota(seeds.begin(), seeds.end(), 0);

  std::vector<double> reads;
  const auto hit_rate_of_an_epoch = [&] {
    const auto tiers = [&] {
      return bed.client.graph(kGraphName, graph.info().version).info().node_attrs.front().tiers;
    };
    const Tiers before = tiers();
    reads.assign(settings.nodes, 0);
    const SampleOptions options{
        .fanouts = JobShape().fanouts, .device = bed.device, .node_attrs = {"x"}};
    for (const Batch& batch : graph.stream(seeds, options, {.shuffle = true})) {
      for (const std::int64_t node : batch.node.to_vector()) ++reads[node];
    }
    const Tiers after = tiers();
    return static_cast<double>(after.gpu_hits - before.gpu_hits) /
           static_cast<double>(after.reads - before.reads);
  };
  const double first = hit_rate_of_an_epoch();
  const double second = hit_rate_of_an_epoch();
  std::ranges::sort(reads, std::greater());
  const double best = std::reduce(reads.begin(), reads.begin() + settings.nodes / 10) /
                      std::reduce(reads.begin(), reads.end());
  return {{"first_epoch", first}, {"second_epoch", second}, {"best_fixed", best}};
}

}  // namespace

Json measure_gathering(const Settings& settings) {
  const FeaturedGraph featured(settings.nodes, generate_edges(settings.nodes));
  Json figures;
  for (const Case each : {Case{"all", 100}, Case{"a quarter, int8", 25, true},
                          Case{"a quarter", 25}, Case{"none", 0}}) {
    announce(each.name);
    const Testbed bed(settings, featured.config_for(each.percent));
    if (!bed.device.is_cuda() && each.percent < 100 && !each.is_int8) break;
    Workload workload(featured.load(bed, each.is_int8), bed.device, 1);
    figures["model"] = bed.engine.model;
    figures["bytes_a_batch"] = workload.sample(0).node.size() * kRowBytes;
    Json row{{"on_device", bed.device.is_cuda() || !each.is_int8 ? each.name : "all, int8"},
             {"without_features", workload.time_streams(settings)},
             {"with_features", time_with_features(workload, settings, featured)}};
    const EngineStatus engine = bed.client.status().engines.front();
    row["gpu_graph_bytes"] = engine.graphs.used;
    row["gpu_result_bytes"] = engine.results.used;
    figures["rows"].push_back(row);
    if (bed.device.is_cuda()) figures["copy_bytes_a_second"] = copy_bandwidth(bed.device.index());
  }
  if (figures.contains("copy_bytes_a_second")) figures["community"] = measure_community(settings);
  return figures;
}

std::string report_gathering(const Json& figures) {
  constexpr const char* kLine = "{:<17}{:<26}{:<32}{:<11}{}\n";
  std::string text = figures["model"].get<std::string>() + "; microseconds a batch\n\n" +
                     fmt::format(kLine, "on the device", "sampling", "with features", "gathering",
                                 "GPU MiB: graph + results");
  const auto gathering = [](const Json& row) {
    return median_of(row["with_features"]) - median_of(row["without_features"]);
  };
  for (const Json& row : figures["rows"]) {
    text += fmt::format(kLine, row["on_device"].get<std::string>(),
                        spread_text(row["without_features"], 1),
                        spread_text(row["with_features"], 1), fmt::format("{:.1f}", gathering(row)),
                        fmt::format("{} + {}", row["gpu_graph_bytes"].get<std::uint64_t>() >> 20,
                                    row["gpu_result_bytes"].get<std::uint64_t>() >> 20));
  }
  if (!figures.contains("copy_bytes_a_second")) return text;
  const double moved =
      2 * figures["bytes_a_batch"].get<double>() * kMicro / gathering(figures["rows"][0]);
  const auto copied = figures["copy_bytes_a_second"].get<double>();
  const auto percent = [&](const char* key) {
    return 100 * figures["community"][key].get<double>();
  };
  return text +
         fmt::format(
             "\nwith all, gathering reads and writes {:.0f} GB/s: {:.0f}% of a copy's {:.0f}\n"
             "one community, with a tenth on the GPU: {:.1f}% of the reads hit in the first "
             "epoch and {:.1f}% in the second, where the best fixed cache has {:.1f}%\n",
             moved / 1e9, 100 * moved / copied, copied / 1e9, percent("first_epoch"),
             percent("second_epoch"), percent("best_fixed"));
}

}  // namespace hopd::bench
