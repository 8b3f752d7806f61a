#pragma once

#include <filesystem>
#include <memory>

#include "daemon/common/config.h"

namespace hopd::daemon {

// The daemon's two directories, made if need be, and locked against a second daemon while this
// lives. Throws hopd::Error.
class Directories {
 public:
  explicit Directories(const Config& config);

  const std::filesystem::path& runtime() const { return runtime_; }
  const std::filesystem::path& state() const { return state_; }

 private:
  std::filesystem::path runtime_;
  std::filesystem::path state_;
  std::shared_ptr<void> runtime_lock_;
  std::shared_ptr<void> state_lock_;
};

}  // namespace hopd::daemon
