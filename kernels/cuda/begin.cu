// Copies a burst's tasks, resets its scan states and enters its seeds. Kernels do even the copying:
// beside a busy process, a switch to the copy engine and back can cost a time slice on the GPU.
#include "kernels/cuda/common/chained_launch.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/sort_tile.cuh"

namespace hopd::kernels {
namespace {

constexpr std::uint64_t kWordsPerThread = 8;

__global__ void prepare(const uint4* pinned_tasks, uint4* tasks, std::uint64_t task_words,
                        uint4* blank, std::uint64_t blank_words) {
  const std::uint64_t thread = std::uint64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (thread < task_words) tasks[thread] = pinned_tasks[thread];
  const std::uint64_t first = kWordsPerThread * kBlockThreads * blockIdx.x + threadIdx.x;
  for (std::uint64_t i = 0; i < kWordsPerThread; ++i) {
    const std::uint64_t word = first + i * kBlockThreads;
    if (word < blank_words) blank[word] = {kNone, kNone, kNone, kNone};
  }
}

__global__ void __launch_bounds__(kTileThreads) enter_seeds(const JobIo* tasks) {
  await_earlier_kernel();
  const JobIo& io = tasks[blockIdx.y];
  const JobTask& job = io.job;
  const Position start = blockIdx.x * kTileOccurrences;
  if (start >= job.num_seeds || io.seeds == nullptr) return;
  const Position size = min(job.num_seeds - start, kTileOccurrences);
  const auto enter = [&](std::uint32_t at) {
    const Position position = start + at;
    const NodeId node = job.nodes[position] = io.seeds[position];
    if (job.trees != nullptr) job.trees[position] = position;
    const SeedRun* run = io.seed_runs;
    while (run->end <= position) ++run;
    return Occurrence{run->first + node, job.trees != nullptr ? position : 0};
  };
  if (job.buckets.count > 0) return sort_tile(job.buckets, blockIdx.x, start, size, 0, enter);
  for (std::uint32_t at = threadIdx.x; at < size; at += kTileThreads) enter(at);
}

}  // namespace

void check_gpu_usable(int gpu) {
  use_gpu(gpu);
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, prepare), "loading the kernels");
}

bool kernels_can_chain() {
  thread_local int known_gpu = -1;
  thread_local cudaFuncAttributes attributes{};
  int gpu = 0;
  check_cuda(cudaGetDevice(&gpu), "launching a kernel");
  if (gpu != known_gpu)
    check_cuda(cudaFuncGetAttributes(&attributes, prepare), "loading the kernels");
  known_gpu = gpu;
  return attributes.ptxVersion >= 90;
}

void launch_prepare(const std::byte* pinned_tasks, std::span<std::byte> tasks,
                    std::span<std::byte> blank, cudaStream_t stream) {
  const std::uint64_t task_words = tasks.size() / sizeof(uint4);
  const std::uint64_t blank_words = blank.size() / sizeof(uint4);
  const std::uint64_t threads = std::max(task_words, divide_up(blank_words, kWordsPerThread));
  const auto blocks = static_cast<unsigned>(divide_up<std::uint64_t>(threads, kBlockThreads));
  prepare<<<blocks, kBlockThreads, 0, stream>>>(
      reinterpret_cast<const uint4*>(pinned_tasks), reinterpret_cast<uint4*>(tasks.data()),
      task_words, reinterpret_cast<uint4*>(blank.data()), blank_words);
  check_cuda(cudaGetLastError(), "preparing a burst");
}

void launch_seeds(const JobsLaunch& jobs, cudaStream_t stream) {
  const dim3 grid =
      grid_for(divide_up<std::uint64_t>(jobs.most_seeds, kTileOccurrences), jobs.tasks);
  launch_chained(enter_seeds, grid, kTileThreads, stream, jobs.tasks.data());
  check_cuda(cudaGetLastError(), "entering seeds");
}

}  // namespace hopd::kernels
