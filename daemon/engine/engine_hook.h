#pragma once

#include <functional>

namespace hopd::daemon {

// Work that shares an engine's thread, between its bursts.
class EngineHook {
 public:
  virtual ~EngineHook() = default;

  // Any thread may then call `wake`, after which the other two are called again.
  virtual void watch(std::function<void()> wake) = 0;

  // True to have another turn without waiting.
  virtual bool take_turn() = 0;
  virtual bool holds_jobs_back() const = 0;
};

}  // namespace hopd::daemon
