#pragma once

#include <array>

#include "daemon/engine/engine_thread.h"

namespace hopd::daemon {

// Whether someone waits for the job, and it is as short as the device's small jobs are.
bool is_small(const QueuedJob& queued, const DeviceDescription& device);

// One device's engines, for small, usual and long jobs. A job cannot be suspended, but the device
// slices its time among the engines, so no job waits for a far longer one.
class DeviceEngines {
 public:
  DeviceEngines(Device& device, const EngineThread::OnCompletions& on_completions);

  void submit(std::span<QueuedJob> queue);  // Moves the jobs out.

  // The client's jobs must have been cancelled. Returns those that were waiting.
  std::vector<std::deque<QueuedJob>> forget(std::uint64_t client);

  std::vector<EngineThread*> all() const;

 private:
  // This many clients can have long jobs running at once.
  static constexpr std::size_t kLongEngines = 4;

  struct LongEngine {
    std::unique_ptr<EngineThread> thread;
    std::uint64_t last_client = 0;
  };

  bool is_long(const QueuedJob& queued) const;
  bool pass_on_if_long(QueuedJob& queued);

  const DeviceDescription& device_;
  std::mutex mutex_;                           // Guards the choice of a long engine.
  std::array<LongEngine, kLongEngines> long_;  // Must outlive the engines that pass jobs here.
  std::unique_ptr<EngineThread> usual_;
  std::unique_ptr<EngineThread> small_;  // Null on a device that needs none.
};

}  // namespace hopd::daemon
