#include "tools/bench/processes/private_daemon.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <thread>

namespace hopd::bench {

ScratchDir::ScratchDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "hopd-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) shm::throw_errno("creating " + pattern);
  path_ = pattern;
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void PrivateDaemon::start(const std::string& config) {
  const std::string file = dir_.path() / "hopd.toml";
  std::ofstream(file) << "log_level = 'error'\n" << config << '\n';
  process_ = std::make_unique<Child>(std::vector<std::string>{program_dir() / "hopd", "--config",
                                                              file, "--runtime-dir", runtime_dir(),
                                                              "--state-dir", state_dir()});
  const auto deadline = std::chrono::steady_clock::now() + Child::kPatience;
  while (true) {
    try {
      connect();
      return;
    } catch (const Error&) {
      if (const std::optional<int> status = process_->status()) {
        throw std::runtime_error(fmt::format("hopd ended with status {} as it started", *status));
      }
      if (std::chrono::steady_clock::now() > deadline) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
}

int PrivateDaemon::stop(int signal) {
  process_->signal(signal);
  return process_->wait();
}

Client PrivateDaemon::connect(ConnectOptions options) const {
  options.runtime_dir = runtime_dir();
  return Client::connect(options);
}

}  // namespace hopd::bench
