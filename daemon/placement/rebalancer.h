// Moves arrays and rows while graphs are served, so that memory holds what is really used.
#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "daemon/placement/base_graph.h"

namespace hopd::daemon {

// The graphs that were sampled on a GPU of late share its budget equally, as far as they need it.
// The other graphs keep what is left. Within a graph's share, the hot rows follow the reads.
class Rebalancer {
 public:
  using Clock = BaseGraph::Clock;

  explicit Rebalancer(Placer& placer) : placer_(placer) {}

  // Any thread may call it. Returns whether the graph lacks room somewhere, and so has use for
  // turns.
  bool watch(const BasePtr& graph);

  // One thread at a time may call it. Returns whether any graph has use for further turns.
  bool take_turn(Clock::time_point now, const std::stop_token& stop = {});

 private:
  struct Watched {
    std::weak_ptr<const BaseGraph> graph;
    std::uint64_t need;
    std::vector<std::uint64_t> reads_seen;  // By device: the count when its rows were last weighed.
  };

  // One graph, on one device.
  struct Tenant {
    BasePtr graph;
    Watched* watched;
    std::uint64_t used;
    std::uint64_t offered;
    bool is_active;
    std::uint64_t share = 0;
  };

  static void share_out(std::vector<Tenant>& tenants, std::uint64_t pool);
  void balance(std::vector<Tenant> tenants, std::size_t device, const std::stop_token& stop);
  bool has_stale_rows(const Tenant& tenant, std::size_t device);
  void move(const BaseGraph& graph, std::size_t device, std::uint64_t room,
            const std::stop_token& stop);
  void retire(PlacementPtr placement, const std::stop_token& stop);

  Placer& placer_;
  std::mutex mutex_;
  std::list<Watched> watched_;
  std::vector<PlacementPtr> retired_;  // Jobs still read these.
};

// Gives a Rebalancer its turns, on a thread that sleeps while every graph has all the room it
// needs.
class RebalancerThread {
 public:
  explicit RebalancerThread(Placer& placer)
      : rebalancer_(placer), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

  void watch(const BasePtr& graph);

 private:
  void serve(const std::stop_token& stop);

  Rebalancer rebalancer_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_work_ = false;
  std::jthread thread_;
};

}  // namespace hopd::daemon
