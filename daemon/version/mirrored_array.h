#pragma once

#include "daemon/device/hardware.h"
#include "daemon/graph/arrays.h"
#include "daemon/version/growing_memory.h"

namespace hopd::daemon {

// A piece of an overlay, which starts as zeroes. One writer changes it in host memory, says what it
// has changed, and flushes that to the GPUs. Readers go on meanwhile.
class MirroredArray {
 public:
  // It serves the first `devices` devices. Throws hopd::Error if graphs have no room left.
  MirroredArray(Hardware& hardware, std::size_t devices, std::uint64_t bytes);

  // A larger array that begins with the same bytes. Changes to it may show in this one, on the
  // host.
  std::shared_ptr<MirroredArray> grown_to(std::uint64_t bytes) const;

  std::span<std::byte> bytes() const { return host_.bytes; }

  // A device's address is valid only after the first flush.
  const std::byte* address_on(std::size_t device) const {
    return device == kOnHost ? bytes().data() : copies_[device].address;
  }

  // A run is what no reader can reach yet. Words lead to it, and so they arrive after it.
  void note_run(const void* first, std::size_t size);
  void note_words(const void* first, std::size_t size) {
    for (std::uint64_t at = 0; has_copies_ && at < size; at += sizeof(std::uint32_t))
      changed_.words.push_back((offset_of(first) + at) / sizeof(std::uint32_t));
  }

  // Throws hopd::Error if a GPU can neither hold the array nor read it from the host.
  void flush();

 private:
  // Since the last flush.
  struct Changed {
    std::uint64_t run_begin = UINT64_MAX;
    std::uint64_t run_end = 0;
    std::vector<std::uint64_t> words;
  };

  MirroredArray(Hardware& hardware, std::size_t devices, std::shared_ptr<GrowingMemory> memory,
                std::uint64_t bytes);

  PlacedArray place_on(Device& device, const PlacedArray& smaller);

  std::uint64_t offset_of(const void* address) const {
    return static_cast<const std::byte*>(address) - bytes().data();
  }

  Hardware& hardware_;
  std::shared_ptr<GrowingMemory> memory_;
  HostArray host_;
  std::vector<PlacedArray> copies_;
  bool has_copies_ = false;  // In some device's own memory.
  Changed changed_;
};

}  // namespace hopd::daemon
