# The end-to-end tests start their daemons the same way.
add_library(hopd_processes STATIC child.cpp private_cluster.cpp private_daemon.cpp)
target_link_libraries(hopd_processes PUBLIC hopd::client hopd_protocol hopd_shm)

add_executable(hopd-bench
  cluster_costs.cpp gathering.cpp latency.cpp main.cpp measure.cpp other_jobs.cpp report.cpp
  roles.cpp sample_check.cpp standard_job.cpp strategies.cpp)
target_link_libraries(hopd-bench PRIVATE
  hopd_processes hopd_kernels hopd_partition CLI11::CLI11 nlohmann_json::nlohmann_json)
if(HOPD_CUDA)
  target_sources(hopd-bench PRIVATE baselines.cu)
else()
  target_sources(hopd-bench PRIVATE no_baselines.cpp)
endif()
install(TARGETS hopd-bench)
