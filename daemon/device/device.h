#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "daemon/common/config.h"
#include "kernels/router.h"
#include "shm/arena.h"
#include "shm/budget.h"

namespace hopd::daemon {

enum class Memory : std::uint8_t { host, gpu };

// One array of a graph's shared host copy. The first GPU to pin it does so for all.
struct HostArray {
  std::span<std::byte> bytes;
  std::shared_ptr<void> mapping;
  std::shared_ptr<void> pin;
};

// Where one device reads an array.
struct PlacedArray {
  std::byte* address = nullptr;
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;
  std::shared_ptr<void> owner;
};

struct DeviceDescription {
  std::string name;  // "cpu" or "cuda:N".
  std::string model;
  std::vector<std::uint8_t> uuid;    // Empty for the CPU.
  std::uint32_t burst_jobs = 1;      // How many jobs of the usual size keep it busy.
  std::chrono::microseconds spin{};  // How long its threads look out for work before they sleep.
  std::uint32_t bursts_at_once = 1;
  // Both are in edges. An awaited job up to `most_small_work` has an engine for small jobs, and a
  // job above `most_usual_work` goes to an engine for long ones.
  std::uint64_t most_small_work = 0;
  std::uint64_t most_usual_work = UINT64_MAX;
  std::optional<int> gpu{};
};

// What an engine runs on. Any thread may call it.
class Device {
 public:
  Device(DeviceDescription description, std::uint64_t graph_bytes, std::uint64_t result_bytes)
      : description_(std::move(description)), graphs_(graph_bytes), results_(result_bytes) {}
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual std::unique_ptr<kernels::Sampler> make_sampler() = 0;
  // Makes a sampler for long jobs. It has low priority on a device that has priorities.
  virtual std::unique_ptr<kernels::Sampler> make_background_sampler() { return make_sampler(); }
  virtual std::unique_ptr<kernels::Router> make_router() = 0;

  // Lets the device read the array where it is. Throws hopd::Error if a GPU cannot pin it.
  virtual PlacedArray reach(HostArray& array) = 0;

  // Copies the pieces that `next` gives in turn into one array in the device's own memory, where
  // they may lie too. The result has no address if there is no room.
  using NextPiece = std::function<std::span<const std::byte>()>;
  virtual PlacedArray copy_in(std::uint64_t /*bytes*/, const NextPiece& /*next*/) { return {}; }

  // Copies out counters that kernels keep in the device's own memory, and zeroes them.
  virtual void drain(const PlacedArray& /*counters*/, std::span<kernels::ReadCount> /*to*/) {}

  // Brings a copy in the device's own memory up to date: see kernels::Patcher.
  virtual void patch(const PlacedArray& /*copy*/, std::span<const std::byte> /*host*/,
                     std::span<const std::byte> /*run*/, std::span<const std::uint64_t> /*words*/) {
  }

  virtual shm::ChunkMemory make_chunk(Memory memory, std::uint64_t bytes) = 0;

  const DeviceDescription& description() const { return description_; }

  // These budgets are for the device's own memory. The CPU has none.
  shm::Budget& graph_budget() { return graphs_; }
  shm::Budget& result_budget() { return results_; }

 private:
  DeviceDescription description_;
  shm::Budget graphs_;
  shm::Budget results_;
};

std::unique_ptr<Device> open_cpu(std::size_t threads);

// Throws std::runtime_error, with the cause.
std::unique_ptr<Device> open_gpu(int gpu, const MemoryConfig& memory, shm::Budget& pinned);

}  // namespace hopd::daemon
