find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(hopd_test_support STATIC support/edge_lists.cpp support/reference.cpp)
target_link_libraries(hopd_test_support PUBLIC GTest::gmock GTest::gtest_main rapidcheck fmt::fmt)

# One program for each folder of tests, run by CTest as a whole.
function(hopd_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${test_SOURCES})
  target_link_libraries(${name}_test PRIVATE hopd_test_support ${test_LIBRARIES})
  # Tests are quick to run and slow to optimise.
  target_compile_options(${name}_test PRIVATE -O1)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

hopd_add_test(kernels LIBRARIES hopd_kernels SOURCES
  kernels/distribution_test.cpp kernels/rig.cpp kernels/rules_test.cpp kernels/sampler_test.cpp)
