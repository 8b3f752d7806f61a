#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "daemon/common/config.h"
#include "daemon/device/hardware.h"
#include "shm/arena.h"

namespace hopd::daemon {

// Makes every client's result arenas and keeps track of them, so that memory that one client has
// stopped using can serve another. Any thread may call it.
class Arenas {
 public:
  Arenas(Hardware& hardware, Amount client_share)
      : hardware_(hardware), client_share_(client_share) {}

  std::shared_ptr<shm::Arena> make(Device& device, Memory memory);

  // Frees the chunks unused since `time`, in the arenas that draw on `budget`, or in all if null.
  void retire_unused_since(shm::Arena::Clock::time_point time, const shm::Budget* budget = nullptr);

 private:
  std::vector<std::shared_ptr<shm::Arena>> living();

  Hardware& hardware_;
  Amount client_share_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<shm::Arena>> arenas_;
};

}  // namespace hopd::daemon
