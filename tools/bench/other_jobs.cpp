#include "libclient/import/formats/read_graph.h"
#include "tools/bench/baselines.h"
#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::int64_t kLargeNodes = 111'059'956;  // As in ogbn-papers100M.

// Where the classic baseline keeps the graph's sources. `none` skips the baseline, which cannot
// deliver to host memory, and supports only edge ids in column order.
enum class Rival : std::uint8_t { none, on_gpu, pinned };

Json time_job(const Settings& settings, Workload workload, Rival rival) {
  Json row{{"edges", workload.sample(0).row.size()},
           {"microseconds_a_batch", shown(workload.time_streams(settings))}};
  if (rival == Rival::none || !workload.device().is_cuda()) return row;
  row["classic"] = shown(time_calls(
      settings, make_classic(workload.device().index(), workload.graph().csc(), workload.nodes(),
                             workload.shape(), rival == Rival::pinned)));
  return row;
}

Graph hold_file(const Testbed& bed, const std::string& path) {
  const import::GraphFile file = import::read_graph({{path}}, {});
  if (file.is_typed() || file.types[0].num_nodes < JobShape().seeds) {
    throw std::runtime_error(
        "--graph needs a plain graph with a whole batch of nodes. Give another.");
  }
  return bed.hold("file", {file.relations[0].sources, file.relations[0].targets,
                           static_cast<std::int64_t>(file.types[0].num_nodes)});
}

}  // namespace

Json measure_other_jobs(const Settings& settings) {
  const Testbed bed(settings);
  const GeneratedEdges edges = generate_edges(settings.nodes);
  const EdgeList list{edges.sources, edges.targets, settings.nodes};
  const Graph standard = bed.hold(kGraphName, list);
  const auto on = [&](const Graph& graph, Rival rival, const JobShape& shape = {}) {
    return time_job(settings, {graph, bed.device, 1, shape}, rival);
  };
  const auto on_other = [&](const GeneratedEdges& other, std::int64_t nodes) {
    const Graph graph = bed.hold("other", {other.sources, other.targets, nodes});
    announce("  timing");
    return on(graph, Rival::none);
  };
  const auto on_cpu = [&](const char* config) {
    const Testbed cpu({.device = "cpu"}, config);
    return time_job(settings, {cpu.hold(kGraphName, list), cpu.device, 1}, Rival::none);
  };
  const std::map<std::string, std::function<Json()>> jobs{
      {"standard", [&] { return on(standard, Rival::on_gpu); }},
      {"small", [&] { return on(standard, Rival::on_gpu, {512, {25, 10}}); }},
      {"narrow", [&] { return on(standard, Rival::on_gpu, {.fanouts = {12, 7, 3}}); }},
      {"shuffled", [&] { return on_other(shuffled(edges), settings.nodes); }},
      {"to-host", [&] { return time_job(settings, {standard, Device::cpu(), 1}, Rival::none); }},
      {"pinned",
       [&] {
         const Testbed tight(settings,
                             fmt::format("memory.gpu_graphs = {}", standard.info().host_bytes / 4));
         return on(tight.hold(kGraphName, list), Rival::pinned);
       }},
      {"cpu", [&] { return on_cpu(""); }},
      {"one-thread", [&] { return on_cpu("threads = 1"); }},
      {"file", [&] { return on(hold_file(bed, settings.graph), Rival::on_gpu); }},
      {"large",
       [&] { return on_other(generate_edges(kLargeNodes, kLargeLogDegree), kLargeNodes); }}};
  Json figures{{"model", bed.engine.model}};
  for (const std::string& name : settings.jobs) {
    announce(name);
    figures["jobs"][name] = jobs.at(name)();
  }
  return figures;
}

std::string report_other_jobs(const Json& figures) {
  std::string text = fmt::format("{}\n\n{:<12}{:<28}{:>8}{:>12}  {}\n",
                                 figures["model"].get<std::string>(), "", "microseconds a batch",
                                 "edges", "ps an edge", "the classic design, and times its speed");
  for (const auto& [name, job] : figures["jobs"].items()) {
    const Json& time = job["microseconds_a_batch"];
    text += fmt::format("{:<12}{:<28}{:>8}{:>12.0f}", name, spread_text(time, 1),
                        job["edges"].dump(), kMicro * median_of(time) / job["edges"].get<double>());
    if (job.contains("classic")) {
      text += fmt::format("  {:<24}{:.1f}", spread_text(job["classic"], 0),
                          median_of(job["classic"]) / median_of(time));
    }
    text += '\n';
  }
  return text;
}

}  // namespace hopd::bench
