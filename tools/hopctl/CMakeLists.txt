add_executable(hopctl
  arguments.cpp cluster.cpp inspect.cpp load.cpp main.cpp sample.cpp status.cpp terminal.cpp)
target_link_libraries(hopctl PRIVATE hopd_partition hopd_shm CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS hopctl)
