#pragma once

#include <functional>

namespace hopd::daemon {

// Work that shares an engine's thread, between its bursts and while one is waited for.
class EngineHook {
 public:
  virtual ~EngineHook() = default;

  // Any thread may call `wake` to have the engine call `take_turn` and `holds_jobs_back` again.
  virtual void watch(std::function<void()> wake) = 0;

  // Returns true to be called again without waiting.
  virtual bool take_turn() = 0;
  virtual bool holds_jobs_back() const = 0;
};

}  // namespace hopd::daemon
