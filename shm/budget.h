#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>

namespace hopd::shm {

class Budget;

// Bytes taken from a Budget, and given back on destruction. The budget must outlive it.
class Reservation {
 public:
  Reservation() = default;
  Reservation(Reservation&& other) noexcept
      : used_(std::exchange(other.used_, nullptr)), bytes_(other.bytes_) {}
  Reservation& operator=(Reservation&& other) noexcept {
    std::swap(used_, other.used_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Reservation() {
    if (used_ != nullptr) *used_ -= bytes_;
  }

 private:
  friend class Budget;
  Reservation(std::atomic<std::uint64_t>* used, std::uint64_t bytes) : used_(used), bytes_(bytes) {}

  std::atomic<std::uint64_t>* used_ = nullptr;
  std::uint64_t bytes_ = 0;
};

// A limit on one kind of memory, which any thread may use. Ask the budget before the system, whose
// answer to too large a request may be the OOM killer.
class Budget {
 public:
  explicit Budget(std::uint64_t limit) : limit_(limit) {}

  std::optional<Reservation> reserve(std::uint64_t bytes) {
    std::uint64_t used = used_;
    do {
      if (bytes > limit_ - used) return std::nullopt;
    } while (!used_.compare_exchange_weak(used, used + bytes));
    return Reservation(&used_, bytes);
  }

  std::uint64_t used() const { return used_; }
  std::uint64_t limit() const { return limit_; }

 private:
  std::uint64_t limit_;
  std::atomic<std::uint64_t> used_ = 0;
};

}  // namespace hopd::shm
