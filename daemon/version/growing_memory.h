#pragma once

#include <memory>
#include <vector>

#include "shm/budget.h"

namespace hopd::daemon {

// Zeroed host memory that can grow where it lies, so that growing copies nothing and may take small
// steps. Both calls throw hopd::Error if graphs have no room left.
class GrowingMemory {
 public:
  GrowingMemory(shm::Budget& budget, std::uint64_t bytes);
  GrowingMemory(const GrowingMemory&) = delete;
  GrowingMemory& operator=(const GrowingMemory&) = delete;
  ~GrowingMemory() = default;

  // `bytes` may be up to `most_bytes`.
  void grow_to(std::uint64_t bytes);

  std::byte* data() const { return data_; }
  std::uint64_t most_bytes() const { return most_bytes_; }

 private:
  shm::Budget& budget_;
  std::vector<shm::Reservation> reservations_;
  std::uint64_t most_bytes_;
  std::shared_ptr<void> mapping_;
  std::byte* data_;
  std::uint64_t bytes_ = 0;
};

}  // namespace hopd::daemon
