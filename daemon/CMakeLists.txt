# A library, so that tests can reach its parts.
add_library(hopd_daemon STATIC
  config.cpp current_error.cpp directories.cpp machine.cpp
  catalog/block_filler.cpp catalog/catalog.cpp catalog/columns.cpp
  catalog/csc_builder.cpp catalog/files.cpp catalog/graph.cpp catalog/hot_columns.cpp
  catalog/load.cpp catalog/load_plan.cpp catalog/loader.cpp catalog/local_depot.cpp catalog/part.cpp
  catalog/rights.cpp catalog/sorted_hubs.cpp catalog/store.cpp catalog/tables.cpp
  catalog/whole_image.cpp
  cluster/calls.cpp cluster/cluster.cpp cluster/cluster_depot.cpp cluster/cluster_sampler.cpp
  cluster/dial.cpp cluster/gate.cpp cluster/group.cpp cluster/holdings.cpp cluster/intake.cpp
  cluster/keeper.cpp cluster/ledger.cpp cluster/links.cpp cluster/manifest.cpp
  cluster/membership.cpp cluster/network.cpp cluster/parcels.cpp cluster/rounds.cpp
  cluster/splitter.cpp cluster/walks_in_rounds.cpp cluster/zeromq_exchange.cpp
  engine/capacity.cpp engine/cpu_device.cpp engine/engine.cpp engine/hardware.cpp
  server/arenas.cpp server/block_request.cpp server/describe.cpp server/device_engines.cpp
  server/engine_thread.cpp server/sample_request.cpp server/scheduler.cpp server/server.cpp
  server/service.cpp server/session.cpp server/status.cpp server/walk_request.cpp)
target_link_libraries(hopd_daemon
  PUBLIC hopd_kernels hopd_protocol hopd_shm cppzmq spdlog::spdlog
  PRIVATE Boost::headers PkgConfig::systemd PkgConfig::xxhash tomlplusplus::tomlplusplus)
if(HOPD_CUDA)
  target_sources(hopd_daemon PRIVATE engine/gpu_device.cpp)
else()
  target_sources(hopd_daemon PRIVATE engine/no_gpu_device.cpp)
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
  target_sources(hopd_daemon PRIVATE cluster/nccl_exchange.cpp cluster/nccl_sockets.cpp)
  target_include_directories(hopd_daemon SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(hopd_daemon PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(hopd_daemon PRIVATE cluster/no_nccl.cpp)
endif()

add_executable(hopd main.cpp server/metrics.cpp)
target_link_libraries(hopd PRIVATE
  hopd_checked_new hopd_daemon CLI11::CLI11 PkgConfig::prometheus PkgConfig::systemd)
install(TARGETS hopd)
