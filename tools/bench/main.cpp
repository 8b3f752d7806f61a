#include <CLI/CLI.hpp>

#include <iostream>

#include "tools/bench/modes.h"

int main(int argc, char** argv) try {
  namespace bench = hopd::bench;
  CLI::App app("Measures the standard job through a daemon of its own.", "hopd-bench");
  bench::Settings settings;
  bool json = false;
  app.set_version_flag("--version", "hopd-bench " HOPD_VERSION);
  app.add_option("--device", settings.device, "auto (the default), cpu, or a GPU's number")
      ->type_name("DEVICE")
      ->check(CLI::IsMember({"auto", "cpu"}) | CLI::Range(0, 1023));
  app.add_flag("--json", json, "Print one JSON value");
  app.add_option("--nodes", settings.nodes, "Another size of graph, for a trial run")
      ->check(CLI::Range(std::int64_t{2048}, std::int64_t{2'000'000'000}));
  app.add_option("--seconds", settings.seconds, "The length of each repeat")
      ->check(CLI::Range(0.01, 10.0));
  app.add_option("--repeats", settings.repeats, "After one to warm up")->check(CLI::Range(1, 100));
  CLI::Option* const cluster =
      app.add_option("--cluster", settings.ranks, "Instead, count what so many ranks exchange")
          ->check(CLI::Range(2, 64));
  app.add_option("--graph", settings.graph, "For --cluster, or --jobs file")->type_name("FILE");
  const auto instead = [&](const char* name, const char* what) {
    return app.add_flag(name)->description(what)->excludes(cluster);
  };
  CLI::Option* const features = instead("--features", "Instead, time the gathering of features");
  CLI::Option* const strategies =
      instead("--strategies", "Instead, time types, weights, times, trees, LABOR and walks")
          ->excludes(features);
  CLI::Option* const latency =
      instead("--latency", "Instead, time one-seed requests beside a stream")
          ->excludes(features, strategies);
  CLI::Option* const live = instead("--live", "Instead, time updates, and reading beside them")
                                ->excludes(features, strategies, latency);
  app.add_option("--only", settings.jobs, "Some parts of --live")
      ->delimiter(',')
      ->check(CLI::IsMember(
          std::vector<std::string>(bench::kLiveParts.begin(), bench::kLiveParts.end())))
      ->needs(live);
  CLI::Option* const jobs =
      app.add_option("--jobs", settings.jobs, "Instead, time these other jobs")
          ->delimiter(',')
          ->check(CLI::IsMember(
              std::vector<std::string>(bench::kOtherJobs.begin(), bench::kOtherJobs.end())))
          ->excludes(cluster, features, strategies, latency, live);
  std::string edges_path;
  app.add_option("--save-edges", edges_path,
                 "Instead, write the graph as int32 sources, then targets")
      ->type_name("FILE");
  const CLI::Option* const sparse = app.add_flag("--sparse")
                                        ->description("With ogbn-papers100M's edges a node")
                                        ->needs("--save-edges");

  // For the processes that a run starts itself.
  int busy_gpu = -1;
  std::string runtime_dir;
  app.add_option("--play-busy", busy_gpu)->group("");
  app.add_option("--play-client", runtime_dir)->group("");
  try {
    app.parse(argc, argv);
    const bool has_file = std::ranges::count(settings.jobs, "file") > 0;
    if (!*cluster && has_file == settings.graph.empty())
      throw CLI::ValidationError("--graph goes with --cluster, or with --jobs file");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const auto print = [&](const bench::Json& figures, const auto& report) {
    std::cout << (json ? figures.dump(2) + '\n' : report(figures));
  };
  if (busy_gpu >= 0) {
    bench::play_busy_trainer(busy_gpu);
  } else if (!runtime_dir.empty()) {
    const bool cpu = settings.device == "cpu";
    bench::play_client(runtime_dir,
                       cpu ? hopd::Device::cpu() : hopd::Device::cuda(std::stoi(settings.device)));
  } else if (!edges_path.empty()) {
    bench::save(bench::generate_edges(settings.nodes,
                                      *sparse ? bench::kLargeLogDegree : bench::kStandardLogDegree),
                edges_path);
  } else if (*strategies) {
    print(bench::measure_strategies(settings), bench::report_strategies);
  } else if (*features) {
    print(bench::measure_gathering(settings), bench::report_gathering);
  } else if (*latency) {
    print(bench::measure_latency(settings), bench::report_latency);
  } else if (*live) {
    print(bench::measure_live(settings), bench::report_live);
  } else if (*jobs) {
    print(bench::measure_other_jobs(settings), bench::report_other_jobs);
  } else if (*cluster) {
    print(bench::measure_cluster(settings), bench::report_cluster);
  } else {
    print(bench::measure(settings), bench::report);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "hopd-bench: " << error.what() << '\n';
  return 1;
}
