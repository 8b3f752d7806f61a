#include "tools/bench/gathering.h"

#include <fmt/format.h>

#include <cstring>
#include <iostream>

#include "tools/bench/private_daemon.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::int64_t kFloats = 100;

void check_features(const Batch& batch, const std::vector<float>& features) {
  const std::vector<std::byte> gathered = batch.node_attrs.at("x").to_bytes();
  constexpr std::size_t kRowBytes = kFloats * sizeof(float);
  const std::byte* row = gathered.data();
  for (const std::int64_t node : batch.node.to_vector()) {
    const auto* const wanted = reinterpret_cast<const std::byte*>(&features[node * kFloats]);
    if (std::memcmp(std::exchange(row, row + kRowBytes), wanted, kRowBytes) == 0) continue;
    throw std::runtime_error("a gathered row is not its node's");
  }
}

// The median of the repeats, after one to warm up. The last batch of each is checked.
double microseconds_a_batch(Workload& workload, const Settings& settings,
                            const std::vector<float>* features) {
  std::vector<double> times;
  for (int repeat = 0; repeat <= settings.repeats; ++repeat) {
    Stream stream = workload.stream(Strategy::uniform, features != nullptr);
    const Clock::time_point start = Clock::now();
    Batch last;
    double batches = 0;
    for (Batch& batch : stream) {
      last = std::move(batch);
      ++batches;
      if (seconds_since(start) > settings.seconds) break;
    }
    if (repeat > 0) times.push_back(1e6 * seconds_since(start) / batches);
    if (features != nullptr) check_features(last, *features);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

Json measure_gathering(const Settings& settings) {
  const GeneratedEdges edges = generate_edges(settings.nodes);
  std::vector<float> features(settings.nodes * kFloats);
  for (std::size_t i = 0; i < features.size(); ++i) {
    features[i] = static_cast<float>(i % 16'777'213);
  }
  const EdgeList list{
      .sources = edges.sources,
      .targets = edges.targets,
      .node_attrs = {{{"x", DType::float32, {settings.nodes, kFloats}}, features.data()}}};
  const std::uint64_t topology = 8 * (settings.nodes + 1) + 4 * edges.sources.size();

  Json figures;
  for (const int percent : {100, 25, 0}) {
    std::cerr << percent << "% of the features on the device...\n";
    const PrivateDaemon daemon(
        fmt::format("device = '{}'\nmemory.gpu_graphs = {}", settings.device,
                    topology + features.size() * sizeof(float) * percent / 100));
    const Client client = daemon.connect();
    const EngineStatus engine = client.status().engines.front();
    const Device device =
        engine.uuid.empty() ? Device::cpu() : Device::cuda(std::stoi(engine.device.substr(5)));
    Workload workload(client.load(kGraphName, list), device, 1);
    figures["model"] = engine.model;
    figures["rows"].push_back(
        {{"percent_on_device", percent},
         {"without_features", microseconds_a_batch(workload, settings, nullptr)},
         {"with_features", microseconds_a_batch(workload, settings, &features)}});
    if (!device.is_cuda()) break;
  }
  return figures;
}

std::string report_gathering(const Json& figures) {
  std::string text =
      fmt::format("{}; microseconds a batch\n\non the device  sampling  with features  gathering\n",
                  figures["model"].get<std::string>());
  for (const Json& row : figures["rows"]) {
    const auto without = row["without_features"].get<double>();
    const auto with = row["with_features"].get<double>();
    text += fmt::format("{:>12}%{:>10.1f}{:>15.1f}{:>11.1f}\n", row["percent_on_device"].get<int>(),
                        without, with, with - without);
  }
  return text;
}

}  // namespace hopd::bench
