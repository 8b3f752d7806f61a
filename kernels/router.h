#pragma once

#include <memory>
#include <optional>

#include "kernels/fetcher.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// Range to pick from this rank's part, for one step of a job on any rank.
struct PickWork {
  CscView graph;
  PartIndex part;
  PickRule rule;
  RandomKey key;
  Demand demand;
  ExchangeBuffer
      buffer;  // Its targets are not trusted, and nothing is written past `demand.edges`.
};

// The steps that stand in for Sampler::expand where a graph is partitioned. Buffers move between
// `pack` and `pick`, and back between `pick` and `stitch`. Steps only queue their work. Those that
// may allocate throw std::bad_alloc, and may wait for all that is queued.
class Router {
 public:
  Router() = default;
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  virtual ~Router() = default;

  // For `merge` and `emit`.
  virtual Sampler& sampler() = 0;
  virtual Fetcher& fetcher() = 0;

  // In place of Sampler::begin. Every graph is a part, of one number of ranks. No job is a walk.
  // May allocate.
  virtual void begin(std::span<const Job* const> jobs) = 0;

  // Deals the frontier's targets to the ranks that hold them.
  virtual void route(std::size_t hop) = 0;

  // After `route` and a wait: one for each rank. The hop's steps count from 0, job after job. One
  // that overflows demands nothing.
  virtual std::span<const Demand> demands(std::size_t step) const = 0;

  // Writes the targets, to buffers[step * ranks + rank].
  virtual void pack(std::size_t hop, std::span<const ExchangeBuffer> buffers) = 0;

  // Says what the next `pick` does. It needs no burst. May allocate.
  virtual void plan_picks(std::span<const PickWork> orders) = 0;
  virtual void pick() = 0;

  // Takes the buffers' edges into their jobs, in the order that `expand` would have.
  virtual void stitch(std::size_t hop) = 0;

  // After a wait: a rank that gave the job an id outside the graph, or left out an attribute's
  // row. That spoils its result.
  virtual std::optional<std::uint32_t> failed_rank(std::size_t job) const = 0;

  virtual void wait() = 0;
  virtual void trim() = 0;

  // Memory for buffers, on the device. `blank` queues filling it with kNone. `copy` goes to or
  // from the host, and waits.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  virtual void blank(std::span<std::byte> memory) = 0;
  virtual void copy(std::span<const std::byte> from, std::byte* to) = 0;

  // The cudaStream_t on which work is queued. Null on the CPU.
  virtual void* stream() const = 0;
};

}  // namespace hopd::kernels
