# A library, so that tests can reach its parts.
add_library(hopd_daemon STATIC
  config.cpp directories.cpp machine.cpp
  catalog/catalog.cpp catalog/csc_builder.cpp catalog/graph.cpp catalog/load.cpp
  catalog/loader.cpp catalog/store.cpp
  engine/capacity.cpp engine/cpu_device.cpp engine/engine.cpp engine/hardware.cpp
  server/arenas.cpp server/describe.cpp server/engine_thread.cpp server/sample_request.cpp
  server/scheduler.cpp server/server.cpp server/service.cpp server/session.cpp)
target_link_libraries(hopd_daemon
  PUBLIC hopd_kernels hopd_protocol hopd_shm cppzmq spdlog::spdlog
  PRIVATE Boost::headers tomlplusplus::tomlplusplus)
if(HOPD_CUDA)
  target_sources(hopd_daemon PRIVATE engine/gpu_device.cpp)
else()
  target_sources(hopd_daemon PRIVATE engine/no_gpu_device.cpp)
endif()

add_executable(hopd main.cpp)
target_link_libraries(hopd PRIVATE hopd_daemon CLI11::CLI11 PkgConfig::systemd)
install(TARGETS hopd)
