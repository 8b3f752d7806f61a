#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "shm/descriptor.h"

namespace hopd::shm {

enum class Access : std::uint8_t { read_only, read_write, copy_on_write };

// `huge` is best effort, and may wait for the kernel to compact memory.
enum class Pages : std::uint8_t { small, huge };

// Shared host memory: a sealed memfd and this process's mapping of it. It has no name in any file
// system, so it ends with its last holder. Failures throw std::system_error.
class Segment {
 public:
  // Reserves `bytes` of zeroes, which no one can then resize. This mapping is writable; other
  // processes get the access `others`. `label` shows in /proc/PID/maps. May throw HostMemoryShort.
  static Segment create(const char* label, std::size_t bytes, Access others,
                        Pages pages = Pages::small);

  // Maps a segment that another process created. It needs no descriptor afterwards.
  static Segment map(const Descriptor& descriptor, Access access);

  std::span<std::byte> bytes() const { return bytes_; }

  // Holding the mapping keeps `bytes()` valid, even after the segment is destroyed.
  const std::shared_ptr<void>& mapping() const { return mapping_; }

  // What to send to another process. Only the creator has one.
  const Descriptor& descriptor() const { return descriptor_; }
  void close_descriptor() { descriptor_ = {}; }

 private:
  template <class Region>
  explicit Segment(const std::shared_ptr<Region>& region);

  Descriptor descriptor_;
  std::shared_ptr<void> mapping_;
  std::span<std::byte> bytes_;
};

}  // namespace hopd::shm
