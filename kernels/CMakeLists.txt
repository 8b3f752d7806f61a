add_library(hopd_kernels STATIC
  block_plan.cpp cpu/blocks.cpp cpu/cpu_fetcher.cpp cpu/cpu_router.cpp cpu/cpu_sampler.cpp
  cpu/hotness.cpp cpu/node_numbering.cpp cpu/results.cpp cpu/select_rows.cpp cpu/thread_pool.cpp
  cpu/tree_numbering.cpp cpu/walks.cpp cpu/weights.cpp job.cpp result.cpp)
target_link_libraries(hopd_kernels PUBLIC Threads::Threads)

if(HOPD_CUDA)
  target_sources(hopd_kernels PRIVATE
    cuda/begin.cu cuda/block_tasks.cpp cuda/blocks.cu cuda/burst_memory.cpp cuda/burst_plan.cpp
    cuda/cuda_fetcher.cpp cuda/cuda_router.cpp cuda/cuda_sampler.cpp cuda/emit.cu cuda/expand.cu
    cuda/expand_wide.cu cuda/features.cu cuda/fetch.cu cuda/find_firsts.cu cuda/gather.cu
    cuda/hotness.cu cuda/merge.cu cuda/route.cu cuda/runtime.cpp cuda/select_rows.cu
    cuda/sort_edges.cu cuda/stitch.cu cuda/walk.cu)
  target_compile_definitions(hopd_kernels PUBLIC HOPD_WITH_CUDA)
  target_link_libraries(hopd_kernels PUBLIC CUDA::cudart_static)
endif()
