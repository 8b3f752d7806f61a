#pragma once

#include <list>

#include "daemon/cluster/control_plane.h"
#include "tests/simulation/fiber.h"
#include "tests/simulation/network.h"

namespace hopd::test {

// One run of a daemon, with its real catalog and control plane. Only its threads, its clock and its
// sockets are the schedule's. Destroying it is a crash.
class SimulatedRank final : public daemon::Environment {
 public:
  SimulatedRank(Rank rank, const std::filesystem::path& state_dir, daemon::Hardware& hardware,
                Network& network, const daemon::Clock::time_point& now);
  ~SimulatedRank() override;

  daemon::ControlPlane& control() { return *control_; }
  const daemon::Catalog& catalog() const { return catalog_; }

  void start(std::function<void()> blocking) { fibers_.emplace_back(std::move(blocking)); }

  // Adds what its threads could do next.
  void list_steps(std::vector<std::function<void()>>& steps);

  // A task of the next step ends after sending so many messages, as if the process had.
  void crash_after_sending(int messages) { sends_left_ = messages; }

  void send(Rank rank, daemon::PeerMessage message) override;
  daemon::Clock::time_point now() const override { return now_; }
  void wait_until(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
                  daemon::Clock::time_point deadline,
                  const std::function<bool()>& is_done) override;
  Post start_worker(const char* name) override;

 private:
  struct Crash {};  // It is no std::exception, so that nothing handles it.

  void run_first(std::deque<daemon::Task>& tasks);

  daemon::ClusterConfig config_;
  Network& network_;
  const daemon::Clock::time_point& now_;
  daemon::Catalog catalog_;
  daemon::Updater updater_;
  std::list<std::deque<daemon::Task>> workers_;
  std::list<Fiber> fibers_;
  std::optional<int> sends_left_;
  bool is_in_task_ = false;
  bool has_crashed_ = false;
  std::unique_ptr<daemon::ControlPlane> control_;
};

}  // namespace hopd::test
