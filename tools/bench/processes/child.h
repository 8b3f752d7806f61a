#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "shm/descriptor.h"

namespace hopd::bench {

// The folder of the running program.
std::filesystem::path program_dir();

// A child process that exchanges lines over its standard input and output. It is killed when the
// Child is destroyed, or when the thread that started it ends. Waits throw after kPatience.
class Child {
 public:
  static constexpr std::chrono::seconds kPatience{60};

  // arguments[0] is the program's path.
  explicit Child(std::vector<std::string> arguments);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void signal(int number) const;

  void write_line(const std::string& line) const;
  std::string read_line() const;

  // The exit status, or minus the signal that ended it.
  std::optional<int> status();
  int wait();

 private:
  shm::Descriptor socket_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

// A number from /proc/PID/status, such as "VmHWM", in bytes.
std::uint64_t memory_figure(pid_t pid, const std::string& name);

}  // namespace hopd::bench
