# The end-to-end tests start their daemons the same way.
hopd_sources(sources processes)
add_library(hopd_processes STATIC ${sources})
target_link_libraries(hopd_processes PUBLIC hopd::client hopd_protocol hopd_shm)

hopd_sources(sources . EXCEPT baselines)
add_executable(hopd-bench ${sources})
target_link_libraries(hopd-bench PRIVATE
  hopd_processes hopd_kernels hopd_partition CLI11::CLI11 nlohmann_json::nlohmann_json)
if(HOPD_CUDA)
  target_sources(hopd-bench PRIVATE baselines.cu)
else()
  target_sources(hopd-bench PRIVATE no_baselines.cpp)
endif()
install(TARGETS hopd-bench)
