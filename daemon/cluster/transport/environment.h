#pragma once

#include "daemon/cluster/transport/peer_message.h"
#include "daemon/common/tasks.h"

namespace hopd::daemon {

// All that membership and commit know of the world: messages, time and threads. A test replaces it
// to run them under schedules of its own. Any thread may call it.
class Environment {
 public:
  // These are called on one thread, and must not wait. While a peer is connected, its messages
  // arrive in order, except that others may overtake Rows. If one may have been lost, both ends get
  // `on_lost`.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_connected(Rank rank) = 0;
    virtual void on_lost(Rank rank, const std::string& why) = 0;  // May repeat for a down rank.
    virtual void on_message(Rank rank, PeerMessage message) = 0;
    virtual void on_tick() = 0;  // It must send each peer something, as a sign of life.
  };

  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  // The message is dropped unless `rank` is connected or is this rank.
  virtual void send(Rank rank, PeerMessage message) = 0;

  virtual Clock::time_point now() const { return Clock::now(); }

  // As std::condition_variable::wait_until.
  virtual void wait_until(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
                          Clock::time_point deadline, const std::function<bool()>& is_done) {
    changed.wait_until(lock, deadline, is_done);
  }

  // Returns a way to post tasks to a new Worker, which lasts as long as the result.
  using Post = std::function<void(Task)>;
  virtual Post start_worker(const char* name) {
    return [worker = std::make_shared<Worker>(name)](Task task) { worker->post(std::move(task)); };
  }

  void sleep_for(Clock::duration time) {
    std::mutex mutex;
    std::condition_variable never;
    std::unique_lock lock(mutex);
    wait_until(lock, never, now() + time, [] { return false; });
  }
};

}  // namespace hopd::daemon
