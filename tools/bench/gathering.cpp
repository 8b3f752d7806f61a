#include <fmt/format.h>

#include <cstring>

#include "tools/bench/baselines.h"
#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::int64_t kFloats = 100;
// This much read-ahead keeps bursts as full as without features, which isolates the gathering.
constexpr std::size_t kDeepReadAhead = std::size_t{8} << 30;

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

// The last batch of each repeat is checked.
Json time_with_features(Workload& workload, const Settings& settings,
                        const std::vector<float>& features, std::size_t read_ahead_bytes) {
  return shown(repeat(settings, [&] {
    Batch kept;
    const double time = time_epoch(settings, workload.stream_with_features(read_ahead_bytes),
                                   [&](std::size_t, const Batch& batch, bool last) {
                                     if (last) kept = batch;
                                   });
    check_features(kept, features);
    return time;
  }));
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
    announce(fmt::format("{}% of the features on the device", percent));
    const std::uint64_t room = topology + features.size() * sizeof(float) * percent / 100;
    const Testbed bed(settings, fmt::format("memory.gpu_graphs = {}", room));
    Workload workload(bed.hold(kGraphName, list), bed.device, 1);
    figures["model"] = bed.engine.model;
    figures["bytes_a_batch"] = workload.sample(0).node.size() * kFloats * sizeof(float);
    figures["rows"].push_back(
        {{"percent_on_device", percent},
         {"without_features", workload.time_streams(settings)},
         {"with_features",
          time_with_features(workload, settings, features, StreamOptions().read_ahead_bytes)}});
    if (!bed.device.is_cuda()) break;
    if (percent < 100) continue;
    figures["in_full_bursts"] = time_with_features(workload, settings, features, kDeepReadAhead);
    figures["copy_bytes_a_second"] = copy_bandwidth(bed.device.index());
  }
  return figures;
}

std::string report_gathering(const Json& figures) {
  constexpr const char* kLine = "{:<15}{:<26}{:<32}{}\n";
  std::string text = figures["model"].get<std::string>() + "; microseconds a batch\n\n" +
                     fmt::format(kLine, "on the device", "sampling", "with features", "gathering");
  const auto gathering = [](const Json& row) {
    return median_of(row["with_features"]) - median_of(row["without_features"]);
  };
  for (const Json& row : figures["rows"]) {
    text += fmt::format(
        kLine, row["percent_on_device"].dump() + '%', spread_text(row["without_features"], 1),
        spread_text(row["with_features"], 1), fmt::format("{:.1f}", gathering(row)));
  }
  if (!figures.contains("copy_bytes_a_second")) return text;
  const Json full{{"with_features", figures["in_full_bursts"]},
                  {"without_features", figures["rows"][0]["without_features"]}};
  const double moved = 2 * figures["bytes_a_batch"].get<double>() * kMicro / gathering(full);
  const auto copied = figures["copy_bytes_a_second"].get<double>();
  text += fmt::format(
      "\nwith {} GiB of read-ahead: {}\ngathering then reads and writes {:.0f} GB/s: {:.0f}% of a "
      "copy's {:.0f}\n",
      kDeepReadAhead >> 30, spread_text(full["with_features"], 1), moved / 1e9,
      100 * moved / copied, copied / 1e9);
  return text;
}

}  // namespace hopd::bench
