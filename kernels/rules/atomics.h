// Relaxed atomics, for rules that many threads run at once. Each returns the value from before.
#pragma once

#include <atomic>

#include "kernels/rules/types.h"

namespace hopd::kernels {

// CUDA's atomics know 64 bits only by this name.
using AtomicWord = unsigned long long;

template <class T>
HOPD_HOST_DEVICE T atomic_load(T& value) {
#ifdef __CUDA_ARCH__
  return *static_cast<volatile T*>(&value);
#else
  return std::atomic_ref(value).load(std::memory_order_relaxed);
#endif
}

template <class T>
HOPD_HOST_DEVICE T atomic_add(T& value, T more) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&value, more);
#else
  return std::atomic_ref(value).fetch_add(more, std::memory_order_relaxed);
#endif
}

template <class T>
HOPD_HOST_DEVICE T compare_and_swap(T& value, T expected, T wanted) {
#ifdef __CUDA_ARCH__
  return atomicCAS(&value, expected, wanted);
#else
  std::atomic_ref(value).compare_exchange_strong(expected, wanted, std::memory_order_relaxed);
  return expected;
#endif
}

HOPD_HOST_DEVICE inline AtomicWord atomic_min(AtomicWord& value, AtomicWord other) {
#ifdef __CUDA_ARCH__
  return atomicMin(&value, other);
#else
  AtomicWord seen = atomic_load(value);
  while (other < seen &&
         !std::atomic_ref(value).compare_exchange_weak(seen, other, std::memory_order_relaxed)) {
  }
  return seen;
#endif
}

}  // namespace hopd::kernels
