#include "tests/simulation/simulated_rank.h"

namespace hopd::test {

SimulatedRank::SimulatedRank(Rank rank, const std::filesystem::path& state_dir,
                             daemon::Hardware& hardware, Network& network,
                             const daemon::Clock::time_point& now)
    : config_{.rank = rank, .hosts = std::vector<protocol::Address>(kRanks, {"host", 1})},
      network_(network),
      now_(now),
      catalog_(state_dir, hardware, config_),
      updater_(catalog_, hardware, {.nodes = 100, .edges = 1000}) {
  for (const std::string& name : catalog_.store().names()) catalog_.restore(name);
  catalog_.report_lost();
  control_ = std::make_unique<daemon::ControlPlane>(config_, state_dir, *this, catalog_, updater_,
                                                    hardware.host_graphs, nullptr);
}

// The fibers fail their way out. They only send, and nothing that they send goes anywhere.
SimulatedRank::~SimulatedRank() {
  has_crashed_ = true;
  control_->stop();
  for (Fiber& fiber : fibers_) {
    while (!fiber.is_over()) fiber.resume();
  }
}

void SimulatedRank::list_steps(std::vector<std::function<void()>>& steps) {
  fibers_.remove_if(std::mem_fn(&Fiber::is_over));
  for (Fiber& fiber : fibers_) {
    if (fiber.may_resume()) steps.emplace_back([&fiber] { fiber.resume(); });
  }
  for (std::deque<daemon::Task>& tasks : workers_) {
    if (!tasks.empty()) steps.emplace_back([this, &tasks] { run_first(tasks); });
  }
}

void SimulatedRank::run_first(std::deque<daemon::Task>& tasks) {
  const daemon::Task task = std::move(tasks.front());
  tasks.pop_front();
  is_in_task_ = true;
  try {
    task();
  } catch (const Crash&) {
    has_crashed_ = true;
  }
  is_in_task_ = false;
}

void SimulatedRank::send(Rank rank, daemon::PeerMessage message) {
  if (is_in_task_ && sends_left_ && (*sends_left_)-- == 0)
    throw Crash();  // NOLINT(*-exception-baseclass)
  if (!has_crashed_) network_.send(config_.rank, rank, std::move(message));
}

// Only one thread runs at a time, so `is_done` needs no lock.
void SimulatedRank::wait_until(std::unique_lock<std::mutex>& lock,
                               std::condition_variable& /*changed*/,
                               daemon::Clock::time_point deadline,
                               const std::function<bool()>& is_done) {
  if (is_done()) return;
  lock.unlock();
  Fiber::pause_until([&] { return is_done() || now_ >= deadline; });
  lock.lock();
}

daemon::Environment::Post SimulatedRank::start_worker(const char* name) {
  // It alone waits for peers, and it has one task at a time.
  if (std::string_view(name) == "hopd-refiller")
    return [this](daemon::Task task) { start(std::move(task)); };
  return
      [&tasks = workers_.emplace_back()](daemon::Task task) { tasks.push_back(std::move(task)); };
}

}  // namespace hopd::test
