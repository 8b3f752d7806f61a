#pragma once

#include <memory>
#include <optional>

#include "kernels/fetcher.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// Targets whose edges this rank picks from its part, for one step of a job on any rank.
struct PickWork {
  CscView graph;
  PartIndex part;
  PickRule rule;
  RandomKey key;
  Demand demand;
  ExchangeBuffer buffer;  // Its targets are untrusted. At most `demand.edges` are written.
};

// The steps that replace Sampler::expand on a partitioned graph. The caller exchanges buffers
// between `pack` and `pick`, and back before `stitch`. Steps only queue their work. A step that may
// allocate can throw std::bad_alloc, and can wait for all queued work.
class Router {
 public:
  Router() = default;
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  virtual ~Router() = default;

  // The sampler that runs the burst's `merge` and `emit`.
  virtual Sampler& sampler() = 0;
  virtual Fetcher& fetcher() = 0;

  // Replaces Sampler::begin, and may allocate. Every graph must be a part, with the same number of
  // ranks, and no job may be a walk.
  virtual void begin(std::span<const Job* const> jobs) = 0;

  // Deals the frontier's targets to the ranks that hold them.
  virtual void route(std::size_t hop) = 0;

  // What a step needs of each rank, valid after `route` and a wait. The hop's steps are numbered
  // from 0, job after job. A step that overflows demands nothing.
  virtual std::span<const Demand> demands(std::size_t step) const = 0;

  // Writes the targets, to buffers[step * ranks + rank].
  virtual void pack(std::size_t hop, std::span<const ExchangeBuffer> buffers) = 0;

  // Plans the next `pick`, which needs no burst of this rank's own. It may allocate.
  virtual void plan_picks(std::span<const PickWork> all_work) = 0;
  virtual void pick() = 0;

  // Takes the buffers' edges into their jobs, in the order that `expand` would have.
  virtual void stitch(std::size_t hop) = 0;

  // A rank that spoiled the job's result, by sending an id outside the graph or leaving out an
  // attribute's row. It is valid after a wait.
  virtual std::optional<std::uint32_t> failed_rank(std::size_t job) const = 0;

  virtual void wait() = 0;
  virtual void trim() = 0;

  // These manage device memory for buffers. `blank` queues a fill with ones, which read as kNone.
  // `copy` goes to or from the host, and waits.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  virtual void blank(std::span<std::byte> memory) = 0;
  virtual void copy(std::span<const std::byte> from, std::byte* to) = 0;

  // The cudaStream_t on which work is queued. Null on the CPU.
  virtual void* stream() const = 0;
};

std::unique_ptr<Router> make_cpu_router(std::size_t threads);

// Only builds with CUDA have this. The router's steps throw CudaError when the GPU fails.
std::unique_ptr<Router> make_cuda_router(int gpu);

}  // namespace hopd::kernels
