find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(hopd_test_support STATIC
  support/edge_lists.cpp support/reference.cpp support/typed_reference.cpp)
target_link_libraries(hopd_test_support PUBLIC GTest::gmock GTest::gtest_main rapidcheck fmt::fmt)

# One program for each folder of tests, run by CTest as a whole.
function(hopd_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${test_SOURCES})
  target_link_libraries(${name}_test PRIVATE hopd_test_support ${test_LIBRARIES})
  # Tests are quick to run and slow to optimise.
  target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800)
endfunction()

hopd_add_test(kernels LIBRARIES hopd_kernels SOURCES
  kernels/distribution_test.cpp kernels/hotness_test.cpp kernels/rig.cpp kernels/router_test.cpp
  kernels/rules_test.cpp kernels/sampler_test.cpp)

hopd_add_test(shm LIBRARIES hopd_shm SOURCES
  shm/arena_test.cpp shm/cgroup_test.cpp shm/segment_test.cpp)

hopd_add_test(daemon LIBRARIES hopd_daemon hopd_processes SOURCES
  daemon/commit_coordinator_test.cpp daemon/csc_builder_test.cpp daemon/disk_test.cpp
  daemon/engine_test.cpp daemon/membership_test.cpp daemon/placer_test.cpp
  daemon/read_ahead_test.cpp daemon/scheduler_test.cpp daemon/store_test.cpp)

hopd_add_test(simulation LIBRARIES hopd_daemon hopd_processes SOURCES
  simulation/changes.cpp simulation/history.cpp simulation/network.cpp
  simulation/simulated_rank.cpp simulation/simulation_test.cpp)

add_library(hopd_test_fixture STATIC end_to_end/fixture.cpp)
target_link_libraries(hopd_test_fixture PUBLIC hopd_processes hopd_test_support)

hopd_add_test(end_to_end LIBRARIES hopd_test_fixture hopd_daemon SOURCES
  end_to_end/attribute_test.cpp end_to_end/block_test.cpp end_to_end/choices_test.cpp
  end_to_end/cluster/fault_test.cpp end_to_end/cluster/load_test.cpp
  end_to_end/cluster/peer_test.cpp end_to_end/cluster/remote_rows_test.cpp
  end_to_end/cluster/replica_test.cpp end_to_end/cluster/sampling_test.cpp
  end_to_end/fault_test.cpp end_to_end/load_test.cpp
  end_to_end/memory_test.cpp end_to_end/sampling_test.cpp
  end_to_end/sharing_test.cpp
  end_to_end/strategy_test.cpp end_to_end/stream_test.cpp end_to_end/typed_test.cpp
  end_to_end/walk_test.cpp end_to_end/wire_test.cpp)
add_dependencies(end_to_end_test hopd test-trainer)
if(HOPD_CUDA)
  target_sources(end_to_end_test PRIVATE end_to_end/gpu_test.cpp end_to_end/slow_copy.cu)
endif()

hopd_add_test(updates LIBRARIES hopd_test_fixture hopd_daemon SOURCES
  updates/fingerprint.cpp updates/history_test.cpp updates/log_test.cpp updates/model.cpp
  updates/versions_test.cpp)
add_dependencies(updates_test hopd)

if(HOPD_CUDA)
  # Found by the driver's name only where a test asks for it.
  add_library(stand_in_driver SHARED devices/stand_in_driver.cpp)
  set_target_properties(stand_in_driver PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
  hopd_add_test(devices LIBRARIES hopd_kernels hopd_shm SOURCES devices/several_gpus_test.cpp)
  add_dependencies(devices_test stand_in_driver)
  foreach(call IN ITEMS DeviceGetStreamPriorityRange Free FreeHost HostAlloc Malloc MemcpyPeerAsync
                        SetDevice StreamCreateWithPriority)
    target_link_options(devices_test PRIVATE LINKER:--wrap=cuda${call})
  endforeach()
endif()

add_library(kill_at SHARED support/kill_at.cpp)
set_target_properties(kill_at PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)

add_executable(test-trainer end_to_end/test_trainer.cpp)
target_link_libraries(test-trainer PRIVATE hopd::client)

add_executable(soak soak/main.cpp soak/trainer.cpp soak/writer.cpp)
target_link_libraries(soak PRIVATE hopd_test_fixture CLI11::CLI11)
target_compile_options(soak PRIVATE -O1)
add_dependencies(soak hopd)
add_test(NAME soak COMMAND soak --clients 8 --faults 24)
add_test(NAME soak_with_replicas COMMAND soak --clients 6 --faults 16 --replicas 2)
# The freed memory that AddressSanitizer holds back would look like growth.
set_tests_properties(soak soak_with_replicas PROPERTIES
  TIMEOUT 1800 ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=4)

if(HOPD_FUZZ)
  add_executable(fuzz fuzz/main.cpp fuzz/readers.cpp fuzz/service.cpp)
  target_link_libraries(fuzz PRIVATE hopd_daemon hopd_import PkgConfig::archive)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
