#include "tools/bench/measure.h"

#include <fmt/format.h>
#include <unistd.h>

#include <ctime>
#include <deque>
#include <iostream>
#include <thread>

#include "tools/bench/baselines.h"
#include "tools/bench/private_daemon.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr double kMicro = 1e6;
constexpr int kManyClients = 8;
constexpr double kTrainerPace = 200;  // Batches a second.

void announce(const char* what) { std::cerr << what << "...\n"; }

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Json spread(const std::vector<double>& values) {
  return {{"median", median(values)},
          {"min", std::ranges::min(values)},
          {"max", std::ranges::max(values)}};
}

double ask(const Child& child, const std::string& line) {
  child.tell(line);
  return std::stod(child.hear());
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
        daemon_(fmt::format("device = '{}'", settings.device)),
        client_(daemon_.connect()),
        device_(result_device()),
        workload_(load(), device_, 1) {}

  Json measure() && {
    const Batch first = workload_.sample(0);
    figures_["batch"] = {{"nodes", first.node.size()}, {"edges", first.row.size()}};
    Json& times = figures_["microseconds_a_batch"];
    announce("streaming");
    times["uniform"] = repeat([&] { return time_stream(Strategy::uniform); });
    times["reservoir"] = repeat([&] { return time_stream(Strategy::reservoir); });
    announce("one request at a time");
    times["one_at_a_time"] = repeat([&] { return time_single_requests(); });
    if (device_.is_cuda()) measure_against_baselines(first);
    announce("several clients");
    measure_clients();
    announce("idling");
    measure_idle();
    figures_["samples_checked"] = checked_;
    return std::move(figures_);
  }

 private:
  Device result_device() {
    const EngineStatus engine = client_.status().engines.front();
    figures_["device"] = engine.device;
    figures_["model"] = engine.model;
    return engine.uuid.empty() ? Device::cpu() : Device::cuda(std::stoi(engine.device.substr(5)));
  }

  // First of all, so that this process's peak is the load's.
  Graph load() {
    announce("generating and loading the graph");
    const GeneratedEdges edges = generate_edges(settings_.nodes);
    const Clock::time_point start = Clock::now();
    Graph graph = client_.load(kGraphName, {edges.sources, edges.targets, settings_.nodes});
    const std::uint64_t peak =
        memory_figure(getpid(), "VmHWM") + memory_figure(daemon_.process().pid(), "VmHWM");
    figures_["graph"] = {{"nodes", graph.num_nodes()},
                         {"edges", graph.num_edges()},
                         {"host_bytes", graph.info().host_bytes},
                         {"load_seconds", seconds_since(start)},
                         {"load_peak_bytes_an_edge",
                          static_cast<double>(peak) / static_cast<double>(graph.num_edges())}};
    return graph;
  }

  // The first run only warms up.
  template <class Measure>
  Json repeat(Measure measure_once) {
    std::vector<double> values(settings_.repeats + 1);
    for (double& value : values) {
      value = measure_once();
      checked_ += workload_.check_held();
    }
    values.erase(values.begin());
    return spread(values);
  }

  // The median of as many calls as fit in one repeat.
  template <class Call>
  double time_calls(const Call& call) {
    std::vector<double> times;
    for (const Clock::time_point begin = Clock::now();
         times.empty() || seconds_since(begin) < settings_.seconds;) {
      const Clock::time_point start = Clock::now();
      call(calls_++);
      times.push_back(seconds_since(start) * kMicro);
    }
    return median(times);
  }

  double time_single_requests() {
    const std::size_t first = calls_;
    return time_calls([&](std::size_t n) {
      const Batch batch = workload_.sample(n);
      if (n == first) workload_.hold_for_check(n, batch);
    });
  }

  // From the first request to the last batch of an epoch, or of as much as fits in one repeat.
  double time_stream(Strategy strategy) {
    Stream stream = workload_.stream(strategy);
    const Clock::time_point start = Clock::now();
    for (std::size_t number = 0;; ++number) {
      const std::optional<Batch> batch = stream.next();
      const double elapsed = seconds_since(start);
      const bool last = number + 1 == stream.size() || elapsed >= settings_.seconds;
      if (batch && (last || number % 1000 == 17)) workload_.hold_for_check(number, *batch);
      if (last) return elapsed * kMicro / static_cast<double>(number + 1);
    }
  }

  void measure_against_baselines(const Batch& typical) {
    announce("the classic design and the floor");
    const Csc csc = workload_.graph().csc();
    const Baseline classic = make_classic(device_.index(), csc, workload_.nodes());
    const Baseline floor =
        make_floor(device_.index(), csc, std::ssize(typical.node), std::ssize(typical.row));
    figures_["batch"]["classic_edges"] = classic(0);
    Json times = figures_["microseconds_a_batch"];
    times["classic"] = repeat([&] { return time_calls(classic); });
    times["floor"] = repeat([&] { return time_calls(floor) / kFloorBatches; });

    announce("beside a busy process");
    const Child busy(
        {program_dir() / "hopd-bench", "--play-busy", std::to_string(device_.index())});
    ask(busy, "");
    times["classic_beside_busy"] = repeat([&] { return time_calls(classic); });
    times["uniform_beside_busy"] = repeat([&] { return time_stream(Strategy::uniform); });
    figures_["microseconds_a_batch"] = times;
    figures_["busy_loss_percent"] = repeat([&] { return measure_loss(busy); });
  }

  // What a busy process loses while a stream is taken at a trainer's pace, against its own speed
  // just before. A stream's first full window is left out of both.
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
  void measure_clients() {
    std::deque<Child> clients;
    for (int i = 0; i < kManyClients; ++i) {
      clients.emplace_back(std::vector<std::string>{
          program_dir() / "hopd-bench", "--play-client", daemon_.runtime_dir(), "--device",
          device_.is_cuda() ? std::to_string(device_.index()) : "cpu"});
    }
    const std::string seconds = std::to_string(2 * settings_.seconds);
    std::vector<double> alone;
    std::vector<double> totals;
    std::vector<double> least_shares;
    for (int round = 0; round <= settings_.repeats; ++round) {
      const double one = ask(clients.front(), seconds);
      for (const Child& client : clients) client.tell(seconds);
      std::vector<double> rates(kManyClients);
      std::ranges::transform(clients, rates.begin(),
                             [](auto& each) { return std::stod(each.hear()); });
      for (const Child& client : clients) client.tell("check");
      for (const Child& client : clients) checked_ += std::stoul(client.hear());
      if (round == 0) continue;
      alone.push_back(one);
      totals.push_back(std::accumulate(rates.begin(), rates.end(), 0.0));
      least_shares.push_back(std::ranges::min(rates) * kManyClients / totals.back());
    }
    figures_["clients"] = {{"count", kManyClients},
                           {"one_batches_a_second", spread(alone)},
                           {"all_batches_a_second", spread(totals)},
                           {"least_share", spread(least_shares)},
                           {"host_graph_bytes", client_.status().host_graphs.used}};
  }

  void measure_idle() {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    const std::uint64_t bursts = client_.status().engines.front().bursts;
    const double before = cpu_seconds(daemon_.process().pid());
    const std::chrono::duration<double> span(4 * settings_.seconds);
    std::this_thread::sleep_for(span);
    const double used = cpu_seconds(daemon_.process().pid()) - before;
    figures_["idle"] = {{"core_percent", 100 * used / span.count()},
                        {"bursts", client_.status().engines.front().bursts - bursts}};
  }

  Settings settings_;
  Json figures_;
  PrivateDaemon daemon_;
  Client client_;
  Device device_;
  Workload workload_;
  std::size_t calls_ = 0;
  std::size_t checked_ = 0;
};

}  // namespace

Json measure(const Settings& settings) { return Run(settings).measure(); }

}  // namespace hopd::bench
