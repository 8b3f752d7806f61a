// Kills and stops the daemons of a cluster, and their clients, at random. No batch may be wrong,
// nothing may hang, no graph or update may be lost, and a daemon may not grow.
#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <csignal>
#include <iostream>
#include <random>
#include <thread>

#include "tests/end_to_end/fixture.h"
#include "tests/soak/graphs.h"
#include "tests/soak/trainer.h"
#include "tests/soak/writer.h"

namespace hopd::test {
namespace {

using std::chrono::milliseconds;

constexpr int kRanks = 3;
constexpr int kFaultsARound = 10;

#ifdef __SANITIZE_THREAD__
constexpr int kResidentPerByte = 5;  // Its shadow of the heap is resident too.
#else
constexpr int kResidentPerByte = 1;
#endif

struct Plan {
  int clients = 32;
  int faults = 200;
  std::uint64_t seed = 1;
  bool gpu = false;
  bool only_kills = false;
  int replicas = 1;
  std::string transport = "nccl";  // Between GPUs.
};

void require(bool holds, const std::string& fault) {
  if (!holds) throw std::runtime_error(fault);
}

// What a daemon holds once its clients have gone.
struct Footprint {
  std::int64_t descriptors;
  std::int64_t threads;
  std::uint64_t graph_bytes;
  std::uint64_t heap_bytes;
};

Footprint footprint_of(PrivateDaemon& daemon) {
  const pid_t pid = daemon.process().pid();
  const auto count = [&](const char* folder) {
    return std::distance(
        std::filesystem::directory_iterator(fmt::format("/proc/{}/{}", pid, folder)), {});
  };
  return {count("fd"), count("task"), daemon.connect().status().host_graphs.used,
          bench::memory_figure(pid, "RssAnon")};
}

class Soak {
 public:
  explicit Soak(const Plan& plan)
      : plan_(plan),
        random_(plan.seed),
        cluster_(kRanks,
                 std::string("memory.overlay = '40KiB'\n") +
                     (plan.gpu ? "device = 0" : "device = 'cpu'\nthreads = 2"),
                 "row_cache = '8KiB'\n" +
                     (plan.gpu ? fmt::format("transport = '{}'\ndeadline = 10", plan.transport)
                               : "deadline = 3")),
        trainers_(plan.clients) {
    const std::array methods{Partitioner::automatic, Partitioner::hash, Partitioner::range};
    for (std::size_t i = 0; i < methods.size(); ++i) {
      load_with_labels(cluster_[0].connect(), kLastingGraphs.at(i), soak_edges(0),
                       {.partition = {.method = methods.at(i), .replicas = plan.replicas}});
    }
  }

  // A restart would hide a leak, so one daemon is only ever stopped.
  void run() {
    const int spared = plan_.only_kills || plan_.replicas > 1 ? kRanks - 1 : below(kRanks);
    const int warm_up = plan_.faults / 4;
    suffer(warm_up, spared);
    const Footprint before = settle(spared, {});
    suffer(plan_.faults - warm_up, spared);
    const Footprint after = settle(spared, before);
    for (const auto& [name, count] : counts_) fmt::print("{}: {}\n", name, count);
    for (const auto& [when, held] : {std::pair("after a quarter", before), {"at the end", after}}) {
      fmt::print("rank {} {}: {} descriptors, {} threads, {} bytes of graphs, {} of heap\n", spared,
                 when, held.descriptors, held.threads, held.graph_bytes, held.heap_bytes);
    }
    require(is_within(after, before), "a daemon grew");
    for (int rank = 0; rank < kRanks; ++rank)
      require(cluster_[rank].stop(SIGTERM) == 0, "a daemon did not stop cleanly");
  }

 private:
  static bool is_within(const Footprint& now, const Footprint& before) {
    constexpr std::uint64_t kHeapSlack = 32 << 20;  // The allocator keeps some of its peak.
    return now.descriptors <= before.descriptors && now.threads <= before.threads &&
           now.graph_bytes <= before.graph_bytes &&
           now.heap_bytes <= before.heap_bytes + kHeapSlack * kResidentPerByte;
  }

  int below(int bound) { return static_cast<int>(random_() % bound); }

  // Each GPU client has a CUDA context, which takes turns with the daemons'.
  void start_trainer(int number) {
    std::vector<std::string> command{bench::program_dir() / "soak",
                                     "--seed",
                                     std::to_string(random_()),
                                     "--play-trainer",
                                     cluster_[number % kRanks].runtime_dir(),
                                     "--ledger",
                                     ledger_};
    command.insert(command.end(), {"--replicas", std::to_string(plan_.replicas)});
    if (plan_.gpu && number % 4 == 0) command.emplace_back("--gpu");
    trainers_[number] = std::make_unique<Child>(command);
  }

  void suffer(int faults, int spared) {
    std::filesystem::remove(ledger_);
    load_live_graphs(cluster_[0].connect(), plan_.replicas);
    for (int i = 0; i < plan_.clients; ++i) start_trainer(i);
    expect_progress();
    for (int fault = 1; fault <= faults; ++fault) {
      if (plan_.only_kills) cluster_.wait_until_all_are_up();  // Or no update would be under way.
      std::this_thread::sleep_for(milliseconds(below(150)));
      plan_.replicas > 1 ? take_down_one_rank(spared) : cause_a_fault(spared);
      if (fault % kFaultsARound == 0 || fault == faults) expect_progress();
    }
  }

  // Some stops outlast the cluster's deadline.
  void stop_for_a_while(const Child& victim) {
    victim.signal(SIGSTOP);
    std::this_thread::sleep_for(milliseconds(below(10) == 0 ? 3500 : below(400)));
    victim.signal(SIGCONT);
  }

  void cause_a_fault(int spared) {
    const int kind = plan_.only_kills ? 7 : below(8);
    const int trainer = below(plan_.clients);
    const int rank = (spared + 1 + below(kRanks - 1)) % kRanks;
    if (kind < 3) {
      require(!trainers_[trainer]->status(), "a client failed");
      start_trainer(trainer);
      ++counts_["clients killed"];
    } else if (kind < 5) {
      stop_for_a_while(*trainers_[trainer]);
      ++counts_["clients stopped"];
    } else if (kind < 6) {
      stop_for_a_while(cluster_[below(kRanks)].process());
      ++counts_["daemons stopped"];
    } else {
      const int signal = !plan_.only_kills && below(4) == 0 ? SIGTERM : SIGKILL;
      require(cluster_[rank].stop(signal) == (signal == SIGTERM ? 0 : -SIGKILL), "a daemon failed");
      std::this_thread::sleep_for(milliseconds(below(200)));
      cluster_.restart(rank);
      ++counts_["daemons killed"];
    }
  }

  // A machine that loses its disk loses its trainers too. All other trainers must notice nothing.
  void take_down_one_rank(int spared) {
    const int kind = plan_.only_kills ? 7 : below(8);
    const int rank = kind < 2 ? below(kRanks) : (spared + 1 + below(kRanks - 1)) % kRanks;
    const bool loses_disk = kind == 2 || kind == 3;
    for (int i = rank; loses_disk && i < plan_.clients; i += kRanks) {
      require(!trainers_[i]->status(), "a client failed");
      trainers_[i].reset();
    }
    if (kind < 2) {
      stop_for_a_while(cluster_[rank].process());
    } else {
      require(cluster_[rank].stop(SIGKILL) == -SIGKILL, "a daemon failed");
      if (loses_disk) std::filesystem::remove_all(cluster_[rank].state_dir());
      std::this_thread::sleep_for(milliseconds(below(700)));
      cluster_.restart(rank);
    }
    ++counts_[kind < 2 ? "daemons stopped" : loses_disk ? "disks lost" : "daemons killed"];
    cluster_.wait_until_all_are_up();
    const Client client = cluster_[rank].connect();
    require(eventually(
                [&] { return client.list().size() == kLastingGraphs.size() + kLiveGraphs.size(); }),
            "a rank was not refilled");
    for (int i = rank; loses_disk && i < plan_.clients; i += kRanks) start_trainer(i);
    // A request fails by design if two daemons die with it, so the rank's own must be answered now.
    if (kind >= 2) expect_progress(rank, kRanks);
  }

  void expect_progress(int first = 0, int step = 1) {
    for (int i = first; i < plan_.clients; i += step) trainers_[i]->write_line("");
    for (int i = first; i < plan_.clients; i += step)
      counts_["batches checked"] += std::stol(trainers_[i]->read_line());
  }

  Footprint settle(int spared, std::optional<Footprint> before) {
    for (auto& trainer : trainers_) trainer.reset();
    cluster_.wait_until_all_are_up();
    for (int rank = 0; rank < kRanks; ++rank) {
      require(eventually([&] { return check_updates(rank); }), "the live graphs cannot be read");
    }
    // A load that a client began may still be on its way to a commit.
    require(eventually([&] { return drop_passing_graphs(); }),
            "the ranks do not hold exactly the lasting graphs");
    require(eventually([&] { return result_bytes(cluster_[spared].connect()) == 0; }),
            "results outlived their clients");
    // Sockets, the last look's too, take a moment to close.
    Footprint now{};
    eventually([&] {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      now = footprint_of(cluster_[spared]);
      return is_within(now, before.value_or(now));
    });
    return now;
  }

  // Whether the rank could be read.
  bool check_updates(int rank) try {
    const std::int64_t acknowledged = check_ledger(cluster_[rank].connect(), ledger_);
    if (rank == 0) counts_["updates acknowledged"] += acknowledged;
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::peer_unavailable) throw;
    return false;
  }

  // Whether there were none, and every rank has the others.
  bool drop_passing_graphs() try {
    for (int rank = 0; rank < kRanks; ++rank) {
      const Client client = cluster_[rank].connect();
      std::size_t lasting = 0;
      for (const GraphInfo& graph : client.list()) {
        if (std::ranges::count(kLastingGraphs, graph.name) > 0) {
          ++lasting;
          continue;
        }
        client.drop(graph.name);
        return false;
      }
      if (lasting != kLastingGraphs.size() || !client.status().unserved.empty()) return false;
    }
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::peer_unavailable && error.code() != ErrorCode::graph_not_found)
      throw;
    return false;
  }

  Plan plan_;
  std::mt19937_64 random_;
  bench::ScratchDir scratch_;
  std::string ledger_ = scratch_.path() / "ledger";
  PrivateCluster cluster_;
  std::vector<std::unique_ptr<Child>> trainers_;
  std::map<std::string, std::int64_t> counts_;
};

}  // namespace
}  // namespace hopd::test

int main(int argc, char** argv) try {
  hopd::test::Plan plan;
  std::string runtime_dir;
  std::string ledger;
  CLI::App app("Kills and stops a cluster's daemons and clients, and checks every batch.", "soak");
  app.add_option("--clients", plan.clients)->check(CLI::Range(1, 256))->capture_default_str();
  app.add_option("--faults", plan.faults)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--seed", plan.seed)->capture_default_str();
  app.add_flag("--gpu", plan.gpu, "On GPU 0");
  app.add_flag("--only-kills", plan.only_kills, "Every fault kills a daemon, once all are up");
  app.add_option("--replicas", plan.replicas,
                 "With 2, one rank is down at a time, and no read may fail")
      ->check(CLI::Range(1, 2));
  app.add_option("--transport", plan.transport, "With --gpu")
      ->check(CLI::IsMember({"nccl", "zeromq"}))
      ->capture_default_str();
  app.add_option("--play-trainer", runtime_dir)->group("");
  app.add_option("--ledger", ledger)->group("");
  CLI11_PARSE(app, argc, argv);
  if (!runtime_dir.empty()) {
    hopd::test::play_trainer(runtime_dir, ledger,
                             plan.gpu ? hopd::Device::cuda() : hopd::Device::cpu(), plan.seed,
                             plan.replicas > 1);
  }
  hopd::test::Soak(plan).run();
  std::cout << "passed\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "soak: " << error.what() << '\n';
  return 1;
}
