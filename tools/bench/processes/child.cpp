#include "tools/bench/processes/child.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <thread>

namespace hopd::bench {

std::filesystem::path program_dir() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

Child::Child(std::vector<std::string> arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    shm::throw_errno("creating a socket pair");
  }
  socket_ = shm::Descriptor(ends[0]);
  const shm::Descriptor theirs(ends[1]);
  pid_ = fork();
  if (pid_ < 0) shm::throw_errno("starting " + arguments[0]);
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(theirs.get(), STDIN_FILENO);
  dup2(theirs.get(), STDOUT_FILENO);
  execv(pointers[0], pointers.data());
  _exit(127);
}

Child::~Child() {
  if (status_) return;
  kill(pid_, SIGKILL);
  shm::uninterrupted([&] { return waitpid(pid_, nullptr, 0); });
}

void Child::signal(int number) const {
  if (!status_) kill(pid_, number);
}

void Child::write_line(const std::string& line) const {
  const std::string whole = line + '\n';
  if (send(socket_.get(), whole.data(), whole.size(), MSG_NOSIGNAL) < 0) {
    shm::throw_errno("writing to a child process");
  }
}

std::string Child::read_line() const {
  constexpr int kMilliseconds = std::chrono::milliseconds(kPatience).count();
  std::string line;
  while (true) {
    pollfd watched{socket_.get(), POLLIN, 0};
    char next = 0;
    if (shm::uninterrupted([&] { return poll(&watched, 1, kMilliseconds); }) <= 0 ||
        read(socket_.get(), &next, 1) != 1) {
      throw std::runtime_error(fmt::format("process {} ended or fell silent", pid_));
    }
    if (next == '\n') return line;
    line += next;
  }
}

std::optional<int> Child::status() {
  if (int raw = 0; !status_ && waitpid(pid_, &raw, WNOHANG) == pid_) {
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : -WTERMSIG(raw);
  }
  return status_;
}

int Child::wait() {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    if (const std::optional<int> ended = status()) return *ended;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  throw std::runtime_error(fmt::format("process {} did not end", pid_));
}

std::uint64_t memory_figure(pid_t pid, const std::string& name) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string word; status >> word;) {
    std::uint64_t kibibytes = 0;
    if (word == name + ':' && status >> kibibytes) return kibibytes * 1024;
  }
  return 0;
}

}  // namespace hopd::bench
