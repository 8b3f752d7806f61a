#include "libclient/import/io/filter_program.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <thread>

#include "libclient/import/io/fault.h"

namespace hopd::import {
namespace {

// A standard stream of the child. Unlike a pipe it never fills up, so neither process can block.
struct MemoryFile {
  shm::Descriptor file{memfd_create("hopd-filter", MFD_CLOEXEC)};
  std::string path = "/proc/self/fd/" + std::to_string(file.get());
};

[[noreturn]] void refuse_to_run(const std::string& program, int cause) {
  throw Fault(fmt::format("running {} failed: {}. Install hopd again, or free some memory.",
                          protocol::quote(program), std::generic_category().message(cause)));
}

pid_t spawn(std::vector<std::string> command, std::span<const MemoryFile> streams) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& each) { return each.data(); });
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < std::ssize(streams); ++stream)
    posix_spawn_file_actions_adddup2(&actions, streams[stream].file.get(), stream);
  pid_t child = 0;
  const int cause = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) refuse_to_run(command[0], cause);
  return child;
}

// Returns the child's wait status.
int wait_for(pid_t child, const std::function<void(double)>& progress) try {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (progress) progress(1);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return status;
} catch (...) {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  throw;
}

}  // namespace

Input run_filter(const std::vector<std::string>& command, Input& input,
                 const std::function<void(double)>& progress) {
  const std::array<MemoryFile, 3> streams;
  const auto& [given, result, errors] = streams;
  std::ofstream to(given.path);
  for (std::string_view rest; !(rest = input.peek(1)).empty(); input.skip(rest.size())) to << rest;
  if (!to.flush()) refuse_to_run(command[0], errno);
  if (wait_for(spawn(command, streams), progress) == 0) return Input::open(result.path, {});
  std::string last = "its reader was killed, perhaps for lack of memory. Save it as an edge list.";
  std::ifstream from(errors.path);
  for (std::string line; std::getline(from, line);) last = line;
  throw Fault(protocol::printable_message(last));
}

}  // namespace hopd::import
