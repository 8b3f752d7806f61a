add_library(hopd_kernels STATIC cpu/cpu_sampler.cpp cpu/node_numbering.cpp cpu/thread_pool.cpp)
target_link_libraries(hopd_kernels PUBLIC Threads::Threads)

if(HOPD_CUDA)
  target_sources(hopd_kernels PRIVATE
    cuda/begin.cu cuda/burst_plan.cpp cuda/cuda_sampler.cpp cuda/emit.cu cuda/expand.cu
    cuda/expand_wide.cu cuda/merge.cu cuda/runtime.cpp)
  target_compile_definitions(hopd_kernels PUBLIC HOPD_WITH_CUDA)
  target_link_libraries(hopd_kernels PUBLIC CUDA::cudart_static)
endif()
