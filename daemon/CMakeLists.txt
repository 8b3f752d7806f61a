# A library, so that tests can reach its parts.
hopd_sources(sources common device disk engine graph load placement server store update version
  cluster cluster/commit cluster/exchange cluster/membership cluster/refill cluster/transport
  EXCEPT "gpu_device|nccl|metrics")
add_library(hopd_daemon STATIC ${sources})
target_link_libraries(hopd_daemon
  PUBLIC hopd_kernels hopd_protocol hopd_shm cppzmq spdlog::spdlog
  PRIVATE Boost::headers PkgConfig::systemd PkgConfig::uring PkgConfig::xxhash
          tomlplusplus::tomlplusplus)
if(HOPD_CUDA)
  target_sources(hopd_daemon PRIVATE device/gpu_device.cpp)
else()
  target_sources(hopd_daemon PRIVATE device/no_gpu_device.cpp)
endif()

# Only NCCL's header: the library is loaded if a cluster has GPUs.
if(HOPD_CUDA)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_ROOT
            PATH_SUFFIXES include)
  if(NOT NCCL_INCLUDE_DIR)
    message(WARNING "No nccl.h found: clusters will use ZeroMQ. Install libnccl-dev, or set NCCL_ROOT.")
  endif()
endif()
if(HOPD_CUDA AND NCCL_INCLUDE_DIR)
  target_sources(hopd_daemon PRIVATE cluster/exchange/nccl_exchange.cpp cluster/exchange/nccl_sockets.cpp)
  target_include_directories(hopd_daemon SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(hopd_daemon PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(hopd_daemon PRIVATE cluster/exchange/no_nccl.cpp)
endif()

add_executable(hopd main.cpp server/metrics.cpp)
target_link_libraries(hopd PRIVATE
  hopd_checked_new hopd_daemon CLI11::CLI11 PkgConfig::prometheus PkgConfig::systemd)
install(TARGETS hopd)
