#include "tools/bench/other_jobs.h"

#include "libclient/import/read_graph.h"
#include "tools/bench/baselines.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

// As in ogbn-papers100M: 14.5 edges a node.
constexpr std::int64_t kLargeNodes = 111'059'956;
constexpr double kLargeLogDegree = 1.959;

// Where the classic design has its sources. It has no results in host memory, and no edge ids but
// those of column order.
enum class Rival : std::uint8_t { none, on_gpu, pinned };

Json time_job(const char* name, const Settings& settings, Workload workload, Rival rival) {
  announce(name);
  Json row{{"name", name},
           {"edges", workload.sample(0).row.size()},
           {"microseconds_a_batch", workload.time_streams(settings)}};
  if (rival == Rival::none || !workload.device().is_cuda()) return row;
  row["classic"] = time_calls(
      settings, make_classic(workload.device().index(), workload.graph().csc(), workload.nodes(),
                             workload.shape(), rival == Rival::pinned));
  return row;
}

Graph hold_file(const Testbed& bed, const std::string& path) {
  const import::GraphFile file = import::read_graph(path, {});
  if (file.is_typed() || file.types[0].num_nodes < JobShape().seeds) {
    throw std::runtime_error("--graph needs a plain graph with a whole batch of nodes. Give another.");
  }
  return bed.hold("file", {file.relations[0].sources, file.relations[0].targets,
                           static_cast<std::int64_t>(file.types[0].num_nodes)});
}

}  // namespace

Json measure_other_jobs(const Settings& settings) {
  const Testbed bed(settings);
  Json rows;
  const auto add = [&](const char* name, const Graph& graph, Rival rival, const JobShape& shape = {}) {
    rows.push_back(time_job(name, settings, {graph, bed.device, 1, shape}, rival));
  };
  const auto hold = [&](const GeneratedEdges& edges, std::int64_t nodes) {
    return bed.hold("other", {edges.sources, edges.targets, nodes});
  };
  const GeneratedEdges edges = generate_edges(settings.nodes);
  const Graph standard = hold(edges, settings.nodes);
  add("the standard job", standard, Rival::on_gpu);
  add("512 seeds, fanouts 25,10", standard, Rival::on_gpu, {512, {25, 10}});
  add("fanouts 12,7,3", standard, Rival::on_gpu, {.fanouts = {12, 7, 3}});
  add("edges in random order", hold(shuffled(edges), settings.nodes), Rival::none);
  if (bed.device.is_cuda()) {
    rows.push_back(time_job("results in host memory", settings, {standard, Device::cpu(), 1}, Rival::none));
    const Testbed small(settings, fmt::format("memory.gpu_graphs = {}", standard.info().host_bytes / 4));
    const Graph pinned = small.hold("pinned", {edges.sources, edges.targets, settings.nodes});
    add("GPU room for a quarter", pinned, Rival::pinned);
  }
  if (!settings.graph.empty()) add("the file's graph", hold_file(bed, settings.graph), Rival::on_gpu);
  if (settings.large) {
    announce("generating and loading the large graph");
    add("111M nodes, 1.6B edges", hold(generate_edges(kLargeNodes, kLargeLogDegree), kLargeNodes), Rival::none);
  }
  return {{"model", bed.engine.model}, {"jobs", rows}};
}

std::string report_other_jobs(const Json& figures) {
  std::string text = fmt::format("{}\n\n{:<26}{:<28}{:>8}{:>12}  {}\n", figures["model"].get<std::string>(), "",
                  "microseconds a batch", "edges", "ps an edge", "the classic design, and times its speed");
  for (const Json& job : figures["jobs"]) {
    const Json& time = job["microseconds_a_batch"];
    text += fmt::format("{:<26}{:<28}{:>8}{:>12.0f}", job["name"].get<std::string>(), spread_text(time, 1),
                        job["edges"].dump(), kMicro * median_of(time) / job["edges"].get<double>());
    if (job.contains("classic")) {
      text += fmt::format("  {:<24}{:.1f}", spread_text(job["classic"], 0), median_of(job["classic"]) / median_of(time));
    }
    text += '\n';
  }
  return text;
}

}  // namespace hopd::bench
