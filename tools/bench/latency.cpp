#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

Json time_requests(const Settings& settings, Workload& requests) {
  Json figures = time_at_random_moments(settings, [&](std::size_t number) {
    const Batch batch = requests.sample(number);
    if (number == 0) requests.hold_for_check(0, batch);
  });
  requests.check_held();
  return figures;
}

}  // namespace

Json measure_latency(const Settings& settings) {
  const Testbed bed(settings, "threads = 2");
  const GeneratedEdges edges = generate_edges(settings.nodes);
  const Graph graph = bed.client.load(kGraphName, {edges.sources, edges.targets, settings.nodes});
  Workload requests(graph, Device::cpu(), 1, {.seeds = 1});
  Workload standard(bed.daemon.connect().graph(kGraphName), bed.device, 2);
  Json figures{{"model", bed.engine.model},
               {"alone", time_requests(settings, requests)},
               {"stream_alone", median_of(standard.time_streams(settings))}};

  Meanwhile stream([&](const std::atomic<bool>& stop) { return standard.stream_until(stop); });
  figures["beside_a_stream"] = time_requests(settings, requests);
  figures["stream_beside_requests"] = stream.finish();
  return figures;
}

std::string report_latency(const Json& figures) {
  std::string text =
      fmt::format("{}\n\n{:<28}{:>8}{:>8}{:>8}{:>10}\n", figures["model"].get<std::string>(),
                  "One seed, microseconds", "median", "99th", "most", "requests");
  for (const auto& [key, name] :
       {std::pair("alone", "alone"), {"beside_a_stream", "beside a standard stream"}}) {
    const Json& row = figures[key];
    text += fmt::format("{:<28}{:>8.0f}{:>8.0f}{:>8.0f}{:>10}\n", name, row["median"].get<double>(),
                        row["p99"].get<double>(), row["max"].get<double>(), row["requests"].dump());
  }
  return text + fmt::format(
                    "\nThe stream takes {:.0f} microseconds a batch alone, and {:.0f} beside the "
                    "requests.\n",
                    figures["stream_alone"].get<double>(),
                    figures["stream_beside_requests"].get<double>());
}

}  // namespace hopd::bench
