// The changes that updates have made to columns or rows, for all versions at once. Changes are only
// ever appended, so a version is just the end of the list as it was then. Each key leads to its
// newest change, and each change to the one before it. Writers go on while samplers read.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

// A history is a list of these. A change takes several, and is known by the number of its first.
struct alignas(16) Cell {
  std::uint64_t low;
  std::uint64_t high;
};

// Every change begins with this. Cell 0 is all zeroes, and stands for no change.
struct Link {
  std::uint32_t earlier;

  // A change 2^level - 1 further back. With these, a reader of an old version passes n changes in
  // O(log n) steps (Myers, "An applicative random-access stack", 1983).
  std::uint32_t jump;
  std::uint16_t level;
  std::uint16_t level_at_jump;  // It spares the writer a miss.
};

// Borrowed. All zeroes is an empty history.
struct History {
  const std::uint32_t* newest;  // By key.
  const Cell* cells;
  std::uint64_t keys;
  std::uint32_t end;  // This version has the changes before this cell.

  template <class T>
  HOPD_HOST_DEVICE const T& at(std::uint64_t cell) const {
    return *reinterpret_cast<const T*>(cells + cell);
  }

  // The key's last change in this version, or 0.
  HOPD_HOST_DEVICE std::uint32_t find(std::uint64_t key) const {
    if (key >= keys) return 0;
    std::uint32_t cell = read_fresh(newest[key]);
#ifdef __CUDA_ARCH__
    if (cell >= end) __threadfence_system();  // The change may be newer than this kernel.
#endif
    while (cell >= end) {
      const std::uint32_t jump = read_fresh(at<Link>(cell).jump);
      cell = jump >= end ? jump : read_fresh(at<Link>(cell).earlier);
    }
    return cell;
  }

 private:
  HOPD_HOST_DEVICE static std::uint32_t read_fresh(const std::uint32_t& word) {
#ifdef __CUDA_ARCH__
    return *static_cast<const volatile std::uint32_t*>(&word);
#else
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
#endif
  }
};

}  // namespace hopd::kernels
