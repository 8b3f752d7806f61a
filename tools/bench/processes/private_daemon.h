#pragma once

#include <hopd/client.h>

#include <filesystem>
#include <memory>
#include <string>

#include "tools/bench/processes/child.h"

namespace hopd::bench {

// A fresh folder under TMPDIR, deleted with all it holds.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The hopd beside this program, running in directories of its own.
class PrivateDaemon {
 public:
  // `config` is TOML. Returns once the daemon serves.
  explicit PrivateDaemon(const std::string& config) { start(config); }

  // Starts the daemon on the same directories. Any earlier daemon must have ended.
  void start(const std::string& config);

  // Returns how the daemon ended, as Child::wait does.
  int stop(int signal);

  Client connect(ConnectOptions options = {}) const;

  Child& process() { return *process_; }
  std::string runtime_dir() const { return dir_.path() / "run"; }
  std::filesystem::path state_dir() const { return dir_.path() / "state"; }

 private:
  ScratchDir dir_;
  std::unique_ptr<Child> process_;
};

}  // namespace hopd::bench
