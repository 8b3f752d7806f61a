add_executable(hopctl
  arguments.cpp cluster.cpp inspect.cpp load.cpp main.cpp sample.cpp status.cpp terminal.cpp)
target_link_libraries(hopctl PRIVATE hopd_partition hopd_report hopd_shm CLI11::CLI11)
install(TARGETS hopctl)
