add_executable(hopctl arguments.cpp inspect.cpp load.cpp main.cpp sample.cpp terminal.cpp)
target_link_libraries(hopctl PRIVATE hopd_import CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS hopctl)
