#include "kernels/cuda/cuda_sampler.h"

#include <algorithm>

namespace hopd::kernels {

CudaSampler::CudaSampler(int gpu, Priority priority)
    : gpu_(gpu),
      stream_(gpu, priority),
      resident_blocks_(multiprocessors(gpu)),
      histograms_(gpu, sizeof(std::uint32_t) * kBlockThreads * resident_blocks_),
      memory_(gpu),
      stager_(gpu, stream_) {}

void CudaSampler::begin(std::span<const Job* const> jobs) {
  use_gpu(gpu_);
  // A burst that was cut short may still be reading the buffers.
  if (running_) stream_.wait();
  running_ = true;
  emitting_ = false;
  fetches_ = nullptr;
  jobs_.assign(jobs.begin(), jobs.end());
  plan_ = memory_.lay_out([&](Regions& memory) { return plan_burst(jobs, memory); }, stream_.get());
  launch_seeds(plan_.jobs, stream_.get());
}

// A kernel keeps its threads until it ends, so open-ended walks run in slices of time, a launch for
// each. Other streams get their turn between the slices.
void CudaSampler::walk() {
  for (bool resumes = false;; resumes = true) {
    for (const auto& [job, task] : plan_.sliced_walks) {
      *task.any_paused = 0;
      // A cancelled job's work is set past any limit, which makes its walkers stop.
      constexpr std::uint8_t kPastAnyLimit = 0xbf;
      if (job->is_cancelled())
        stream_.fill(std::as_writable_bytes(std::span(task.work, 1)), kPastAnyLimit);
    }
    launch_walks(plan_.walks, resumes, stream_.get());
    if (plan_.sliced_walks.empty()) return;
    stream_.wait();
    if (std::ranges::none_of(plan_.sliced_walks,
                             [](const auto& each) { return *each.second.any_paused != 0; }))
      return;
  }
}

void CudaSampler::expand(std::size_t hop) {
  launch_expand(plan_.hops[hop].expand, stream_.get());
  launch_expand_wide(plan_.hops[hop].expand, resident_grid(), stream_.get());
}

void CudaSampler::merge(std::size_t hop) {
  launch_find_firsts(plan_.hops[hop], stream_.get());
  launch_merge(plan_.hops[hop], stream_.get());
}

void CudaSampler::gather() {
  const StagingLaunch& staging = plan_.staging;
  if (staging.stages.empty()) return;
  for (const auto& [source, task] : staging.stages) {
    if (task.words > 0) stream_.fill(std::as_writable_bytes(std::span(task.index, task.words)), 0);
  }
  launch_arrange(plan_.jobs, stream_.get());
  launch_mark_rows(staging, plan_.jobs, resident_grid(), stream_.get());
  stager_.fetch(staging, jobs_, resident_grid());
}

// A result on another GPU is first written here, in memory cleared of other clients' bytes.
Results CudaSampler::reachable(std::span<const Result> results) {
  Results addresses{};
  std::ranges::copy(results, addresses.begin());
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (jobs_[i]->far_gpu) bytes += results[i].size_bytes();
  }
  if (bytes == 0) return addresses;
  if (far_results_.size() < bytes) {
    far_results_ = {};
    far_results_ = DeviceBuffer(gpu_, bytes + bytes / 4);
  }
  stream_.fill({far_results_.data(), bytes}, 0);
  auto* next = far_results_.as<std::int64_t>();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!jobs_[i]->far_gpu) continue;
    addresses[i] = {next, results[i].size()};
    next += results[i].size();
  }
  return addresses;
}

void CudaSampler::emit_ahead(std::span<const Result> results) {
  const Results written = reachable(results);
  launch_arrange(plan_.jobs, stream_.get());
  Results as_edge_lists = written;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (jobs_[i]->blocks) as_edge_lists[i] = {};
  }
  launch_emit(plan_.jobs, as_edge_lists, stream_.get());
  launch_blocks(plan_.blocks, fetches_, written, resident_grid(), stream_.get());
  launch_features(plan_.blocks, written, resident_grid(), stream_.get());
  launch_gather(plan_.gathers, fetches_, written, resident_grid(), stream_.get());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const std::optional<int> gpu = jobs_[i]->far_gpu)
      stream_.copy_to_gpu(*gpu, std::as_bytes(written[i]), results[i].data());
  }
  emitting_ = true;
}

std::vector<Outcome> CudaSampler::emit(std::span<const Result> results) {
  if (!emitting_) emit_ahead(results);
  stream_.wait();
  if (running_) CudaStager::count(plan_.staging);
  running_ = emitting_ = false;
  std::vector<Outcome> outcomes;
  outcomes.reserve(plan_.reports.size());
  for (const auto report : plan_.reports) outcomes.emplace_back(report.begin(), report.end());
  return outcomes;
}

void CudaSampler::trim() {
  memory_.free();
  stager_.trim();
  far_results_ = {};
}

}  // namespace hopd::kernels
