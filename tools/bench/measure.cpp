#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <ctime>
#include <deque>
#include <thread>

#include "tools/bench/baselines.h"
#include "tools/bench/modes.h"
#include "tools/bench/testbed.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr int kManyClients = 8;
constexpr double kTrainerPace = 200;  // Batches a second.

double ask(const Child& child, const std::string& line) {
  child.write_line(line);
  return std::stod(child.read_line());
}

double cpu_seconds(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

class Run {
 public:
  explicit Run(const Settings& settings)
      : settings_(settings),
        bed_(settings),
        figures_{{"device", bed_.engine.device}, {"model", bed_.engine.model}},
        workload_(load(), bed_.device, 1) {}

  Json measure() && {
    const Batch first = workload_.sample(0);
    figures_["batch"] = {{"nodes", first.node.size()}, {"edges", first.row.size()}};
    Json& times = figures_["microseconds_a_batch"];
    announce("streaming");
    times["uniform"] = workload_.time_streams(settings_);
    times["reservoir"] = workload_.time_streams(settings_, Strategy::reservoir);
    announce("one request at a time");
    times["one_at_a_time"] = time_calls(settings_, [&](std::size_t n) {
      const Batch batch = workload_.sample(n);
      if (std::has_single_bit(n)) workload_.hold_for_check(n, batch);
    });
    workload_.check_held();
    if (bed_.device.is_cuda()) measure_against_baselines(first);
    announce("several clients");
    const std::size_t checked = measure_clients();
    announce("idling");
    measure_idle();
    figures_["samples_checked"] = checked + workload_.check_held();
    return std::move(figures_);
  }

 private:
  // This runs first, so that the process's peak memory is that of the load.
  Graph load() {
    announce("generating and loading the graph");
    const GeneratedEdges edges = generate_edges(settings_.nodes);
    const Clock::time_point start = Clock::now();
    Graph graph = bed_.client.load(kGraphName, {edges.sources, edges.targets, settings_.nodes});
    const std::uint64_t peak =
        memory_figure(getpid(), "VmHWM") + memory_figure(bed_.daemon.process().pid(), "VmHWM");
    figures_["graph"] = {{"nodes", graph.num_nodes()},
                         {"edges", graph.num_edges()},
                         {"host_bytes", graph.info().host_bytes},
                         {"load_seconds", seconds_since(start)},
                         {"load_peak_bytes_an_edge",
                          static_cast<double>(peak) / static_cast<double>(graph.num_edges())}};
    return graph;
  }

  void measure_against_baselines(const Batch& typical) {
    announce("the classic design and the floor");
    const Csc csc = workload_.graph().csc();
    const Baseline classic =
        make_classic(bed_.device.index(), csc, workload_.nodes(), workload_.shape());
    const Baseline floor =
        make_floor(bed_.device.index(), csc, std::ssize(typical.node), std::ssize(typical.row));
    figures_["batch"]["classic_edges"] = classic(0);
    Json times = figures_["microseconds_a_batch"];
    times["classic"] = time_calls(settings_, classic);
    times["floor"] = time_calls(settings_, floor);
    for (Json& time : times["floor"]) time = time.get<double>() / kFloorBatches;

    announce("beside a busy process");
    const Child busy(
        {program_dir() / "hopd-bench", "--play-busy", std::to_string(bed_.device.index())});
    ask(busy, "");
    times["classic_beside_busy"] = time_calls(settings_, classic);
    times["uniform_beside_busy"] = workload_.time_streams(settings_);
    figures_["microseconds_a_batch"] = times;
    figures_["busy_loss_percent"] = repeat(settings_, [&] { return measure_loss(busy); });
  }

  // Returns the percentage of its speed that a busy process loses while a stream is read at a
  // trainer's pace. The stream's initial read-ahead finishes before anything is timed.
  double measure_loss(const Child& busy) {
    const std::chrono::duration<double> span(3 * settings_.seconds);
    Stream stream = workload_.stream(Strategy::uniform);
    stream.next();
    stream.next();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    ask(busy, "");
    std::this_thread::sleep_for(span);
    const double alone = ask(busy, "");
    const Clock::time_point start = Clock::now();
    for (int taken = 1; taken <= kTrainerPace * span.count() && stream.next(); ++taken) {
      std::this_thread::sleep_until(start + std::chrono::duration<double>(taken / kTrainerPace));
    }
    return 100 * (1 - ask(busy, "") / alone);
  }

  // Alternates between one client process and all of them, so that both see the same machine.
  // Returns how many samples the clients checked.
  std::size_t measure_clients() {
    std::size_t checked = 0;
    std::deque<Child> clients;
    for (int i = 0; i < kManyClients; ++i) {
      clients.emplace_back(std::vector<std::string>{
          program_dir() / "hopd-bench", "--play-client", bed_.daemon.runtime_dir(), "--device",
          bed_.device.is_cuda() ? std::to_string(bed_.device.index()) : "cpu"});
    }
    const std::string seconds = std::to_string(2 * settings_.seconds);
    std::vector<double> alone;
    std::vector<double> totals;
    std::vector<double> least_shares;
    for (int round = 0; round <= settings_.repeats; ++round) {
      const double one = ask(clients.front(), seconds);
      for (const Child& client : clients) client.write_line(seconds);
      std::vector<double> rates(kManyClients);
      std::ranges::transform(clients, rates.begin(),
                             [](auto& each) { return std::stod(each.read_line()); });
      for (const Child& client : clients) client.write_line("check");
      checked = 0;
      for (const Child& client : clients) checked += std::stoul(client.read_line());
      if (round == 0) continue;
      alone.push_back(one);
      totals.push_back(std::accumulate(rates.begin(), rates.end(), 0.0));
      least_shares.push_back(std::ranges::min(rates) * kManyClients / totals.back());
    }
    figures_["clients"] = {{"count", kManyClients},
                           {"one_batches_a_second", spread(alone)},
                           {"all_batches_a_second", spread(totals)},
                           {"least_share", spread(least_shares)},
                           {"host_graph_bytes", bed_.client.status().host_graphs.used}};
    return checked;
  }

  void measure_idle() {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    const std::uint64_t bursts = bed_.client.status().engines.front().bursts;
    const double before = cpu_seconds(bed_.daemon.process().pid());
    const std::chrono::duration<double> span(4 * settings_.seconds);
    std::this_thread::sleep_for(span);
    const double used = cpu_seconds(bed_.daemon.process().pid()) - before;
    figures_["idle"] = {{"core_percent", 100 * used / span.count()},
                        {"bursts", bed_.client.status().engines.front().bursts - bursts}};
  }

  Settings settings_;
  Testbed bed_;
  Json figures_;
  Workload workload_;
};

}  // namespace

Json measure(const Settings& settings) { return Run(settings).measure(); }

}  // namespace hopd::bench
