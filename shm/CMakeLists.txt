add_library(hopd_shm STATIC
  arena.cpp cgroup.cpp descriptor.cpp host_memory.cpp segment.cpp unix_socket.cpp)
target_link_libraries(hopd_shm PRIVATE Boost::headers fmt::fmt)

if(HOPD_CUDA)
  # Only the driver's header: the library is loaded when a GPU is first asked for.
  target_sources(hopd_shm PRIVATE gpu.cpp)
  target_include_directories(hopd_shm SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(hopd_shm PRIVATE ${CMAKE_DL_LIBS})
else()
  target_sources(hopd_shm PRIVATE no_gpu.cpp)
endif()

# For the programs alone: a library must not replace its trainer's `new`. Sanitizers have their own.
add_library(hopd_checked_new INTERFACE)
if(NOT HOPD_SANITIZE)
  target_sources(hopd_checked_new INTERFACE checked_new.cpp)
endif()
