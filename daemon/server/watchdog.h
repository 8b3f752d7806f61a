#pragma once

#include <systemd/sd-daemon.h>

#include <chrono>
#include <cstdint>

namespace hopd::daemon {

// Feeds systemd's watchdog, if the unit has one, so that a stuck loop or engine causes a restart.
class Watchdog {
 public:
  using Clock = std::chrono::steady_clock;

  Watchdog() {
    std::uint64_t microseconds = 0;
    if (sd_watchdog_enabled(0, &microseconds) > 0) limit_ = std::chrono::microseconds(microseconds);
  }

  bool is_on() const { return limit_.count() > 0; }
  // The server's loop must call `feed` at least this often.
  std::chrono::milliseconds interval() const {
    return std::chrono::ceil<std::chrono::milliseconds>(limit_ / 4);
  }

  void feed(Clock::duration longest_burst) {
    if (Clock::now() < next_ping_) return;
    next_ping_ = Clock::now() + interval();
    sd_notify(0, longest_burst > limit_ ? "WATCHDOG=trigger" : "WATCHDOG=1");
  }

 private:
  std::chrono::microseconds limit_{};
  Clock::time_point next_ping_;
};

}  // namespace hopd::daemon
