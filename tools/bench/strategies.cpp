#include "tools/bench/strategies.h"

#include <fmt/format.h>

#include "kernels/rules/random.h"
#include "tools/bench/private_daemon.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::uint32_t kTimeSpan = 1'000'000;

struct Way {
  const char* name;
  SampleOptions options;
};

// Seeds' times lie in the later half, so a row admits three quarters of its column on average.
std::vector<Way> ways_for(std::size_t seeds) {
  std::vector<std::int64_t> times(seeds);
  for (std::size_t i = 0; i < seeds; ++i) {
    times[i] = kTimeSpan / 2 + kernels::random_below(4, i, kTimeSpan / 2);
  }
  return {{"uniform", {}},
          {"disjoint", {.disjoint = true}},
          {"temporal", {.seed_times = times}},
          {"latest", {.strategy = Strategy::latest, .seed_times = times}},
          {"weighted", {.strategy = Strategy::weighted}},
          {"weighted, replace", {.strategy = Strategy::weighted, .replace = true}},
          {"labor", {.strategy = Strategy::labor}}};
}

// The repeat of median speed, after one to warm up.
Json time_way(const Workload& workload, Way way, Device device, const Settings& settings) {
  way.options.fanouts = {kFanouts.begin(), kFanouts.end()};
  way.options.edge_ids = true;
  way.options.device = device;
  std::vector<Json> repeats;
  for (int repeat = 0; repeat <= settings.repeats; ++repeat) {
    Stream stream =
        workload.graph().stream(workload.nodes(), way.options, {.batch_size = kBatchSeeds});
    const Clock::time_point start = Clock::now();
    double edges = 0;
    double nodes = 0;
    for (const Batch& batch : stream) {
      edges += static_cast<double>(batch.row.size());
      nodes += static_cast<double>(batch.node.size());
      if (seconds_since(start) > settings.seconds) break;
    }
    const auto batches = static_cast<double>(stream.position());
    if (repeat == 0) continue;
    repeats.push_back({{"name", way.name},
                       {"microseconds_a_batch", 1e6 * seconds_since(start) / batches},
                       {"nanoseconds_an_edge", 1e9 * seconds_since(start) / edges},
                       {"edges", edges / batches},
                       {"nodes", nodes / batches}});
  }
  std::ranges::sort(repeats, {},
                    [](const Json& each) { return each["nanoseconds_an_edge"].get<double>(); });
  return repeats[repeats.size() / 2];
}

}  // namespace

Json measure_strategies(const Settings& settings) {
  const GeneratedEdges edges = generate_edges(settings.nodes);
  const auto count = std::ssize(edges.sources);
  std::vector<float> weights(count);
  std::vector<std::uint32_t> times(count);
  for (std::int64_t i = 0; i < count; ++i) {
    weights[i] = static_cast<float>(1 + kernels::random_below(2, i, 1000));
    times[i] = kernels::random_below(3, i, kTimeSpan);
  }
  const PrivateDaemon daemon(fmt::format("device = '{}'", settings.device));
  const Client client = daemon.connect();
  const EngineStatus engine = client.status().engines.front();
  const Device device =
      engine.uuid.empty() ? Device::cpu() : Device::cuda(std::stoi(engine.device.substr(5)));

  // Each way gets a graph with only what it needs: one in time order must store its edge ids.
  const auto workload_with = [&](const char* name, const AttributeView* values) {
    EdgeList list{edges.sources, edges.targets, settings.nodes};
    if (values != nullptr) {
      list.edge_attrs = {*values};
      (values->info.name == "time" ? list.time_attr : list.weight_attr) = values->info.name;
    }
    return Workload(client.load(name, list, {.temporary = true}), device, 1);
  };
  const AttributeView weight{{"weight", DType::float32, {count}}, weights.data()};
  const AttributeView time{{"time", DType::uint32, {count}}, times.data()};
  const Workload plain = workload_with("plain", nullptr);
  const Workload weighted = workload_with("weighted", &weight);
  const Workload timed = workload_with("timed", &time);

  Json figures{{"model", engine.model}};
  for (const Way& way : ways_for(plain.nodes().size())) {
    const Workload& untimed = way.options.strategy == Strategy::weighted ? weighted : plain;
    figures["ways"].push_back(
        time_way(way.options.seed_times ? timed : untimed, way, device, settings));
  }
  return figures;
}

std::string report_strategies(const Json& figures) {
  std::string text =
      fmt::format("{}\n\n{:<18}{:>12}{:>10}{:>10}  an edge, times uniform's\n",
                  figures["model"].get<std::string>(), "", "us a batch", "edges", "nodes");
  const auto uniform = figures["ways"][0]["nanoseconds_an_edge"].get<double>();
  for (const Json& way : figures["ways"]) {
    text +=
        fmt::format("{:<18}{:>12.1f}{:>10.0f}{:>10.0f}  {:.2f}\n", way["name"].get<std::string>(),
                    way["microseconds_a_batch"].get<double>(), way["edges"].get<double>(),
                    way["nodes"].get<double>(), way["nanoseconds_an_edge"].get<double>() / uniform);
  }
  return text;
}

}  // namespace hopd::bench
