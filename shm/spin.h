#pragma once

#include <chrono>
#include <thread>

namespace hopd::shm {

// Waking a thread takes tens of microseconds, and a request passes through several threads. When a
// GPU samples, that is most of a round trip, so each thread polls for this long before it sleeps.
// When the CPU samples, the cores are better spent on sampling.
inline constexpr std::chrono::microseconds kSpinBesideGpu(500);

// Returns whether `ready` came true in time.
template <class Ready>
bool spin_until(Ready ready, std::chrono::microseconds longest) {
  const auto end = std::chrono::steady_clock::now() + longest;
  while (std::chrono::steady_clock::now() < end) {
    if (ready()) return true;
    std::this_thread::yield();
  }
  return false;
}

}  // namespace hopd::shm
