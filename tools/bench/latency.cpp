#include <future>
#include <thread>

#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

// Requests come at random moments, as a server's would, and so meet a burst at any stage.
Json time_requests(const Settings& settings, Workload& requests) {
  std::mt19937 random(1);  // NOLINT(cert-msc*): every run has the same pauses.
  std::uniform_int_distribution pause(0, 2000);
  std::vector<double> times;
  for (const Clock::time_point begin = Clock::now();
       seconds_since(begin) < settings.seconds * settings.repeats;) {
    std::this_thread::sleep_for(std::chrono::microseconds(pause(random)));
    const Clock::time_point start = Clock::now();
    const Batch batch = requests.sample(times.size());
    times.push_back(seconds_since(start) * kMicro);
    if (times.size() == 1) requests.hold_for_check(0, batch);
  }
  requests.check_held();
  std::ranges::sort(times);
  return {{"requests", times.size()},
          {"median", median(times)},
          {"p99", times[times.size() * 99 / 100]},
          {"max", times.back()}};
}

// Returns microseconds a batch.
double stream_until(const std::atomic<bool>& stop, Workload& standard) {
  const Clock::time_point start = Clock::now();
  for (double batches = 0;;) {
    for (Stream stream = standard.stream(Strategy::uniform); stream.next();) {
      ++batches;
      if (stop) return seconds_since(start) * kMicro / batches;
    }
  }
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

  std::atomic<bool> stop = false;
  std::future<double> stream =
      std::async(std::launch::async, [&] { return stream_until(stop, standard); });
  {
    const std::shared_ptr<void> stops(nullptr, [&](void* /*none*/) { stop = true; });
    figures["beside_a_stream"] = time_requests(settings, requests);
  }
  figures["stream_beside_requests"] = stream.get();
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
