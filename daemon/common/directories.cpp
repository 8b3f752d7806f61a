#include "daemon/common/directories.h"

#include <boost/interprocess/sync/file_lock.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <hopd/error.h>

#include "libclient/protocol/paths.h"
#include "libclient/protocol/text.h"
#include "shm/descriptor.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

fs::path runtime_dir_of(const Config& config) {
  if (!config.runtime_dir.empty()) return config.runtime_dir;
  const std::string named = protocol::environment("HOPD_RUNTIME_DIR");
  return named.empty() ? protocol::user_runtime_dir() : named;
}

fs::path state_dir_of(const Config& config) {
  if (!config.state_dir.empty()) return config.state_dir;
  const std::string base = protocol::environment("XDG_STATE_HOME");
  if (!base.empty()) return fs::path(base) / "hopd";
  const std::string home = protocol::environment("HOME");
  if (!home.empty()) return fs::path(home) / ".local/state/hopd";
  throw Error(ErrorCode::invalid_argument,
              "HOME is not set, so graphs have no default place. Give one with --state-dir.");
}

// Creates and locks `dir`. A directory that is already there keeps its permissions.
std::shared_ptr<void> claim(const fs::path& dir, fs::perms permissions, const char* lock_name,
                            const char* flag) {
  const fs::path lock_path = dir / lock_name;
  try {
    if (fs::create_directories(dir)) fs::permissions(dir, permissions);
    if (dir == protocol::user_runtime_dir() && !protocol::is_own_directory(dir)) {
      throw std::system_error(EPERM, std::generic_category());
    }
    // The lock file is never deleted, or two daemons could each lock a different file.
    if (!shm::Descriptor(
            open(lock_path.c_str(), O_CREAT | O_RDWR | O_CLOEXEC | O_NOFOLLOW, 0600))) {
      shm::throw_errno("creating the lock");
    }
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::system,
                fmt::format("cannot use the directory {}: {}. Give one of your own with {}.",
                            protocol::quote(dir.native()), error.code().message(), flag));
  }
  auto lock = std::make_shared<boost::interprocess::file_lock>(lock_path.c_str());
  if (lock->try_lock()) return lock;
  throw Error(ErrorCode::system,
              fmt::format("another hopd is already using {}. Stop it, or give this one its own "
                          "directory with {}.",
                          protocol::quote(dir.native()), flag));
}

fs::perms runtime_permissions(Admit admit) {
  if (admit == Admit::user) return fs::perms{0700};
  return fs::perms{admit == Admit::group ? 0750U : 0755U};
}

}  // namespace

Directories::Directories(const Config& config)
    : runtime_(runtime_dir_of(config)), state_(state_dir_of(config)) {
  protocol::socket_paths(runtime_);  // Refuses a path that is too long before anything is made.
  runtime_lock_ =
      claim(runtime_, runtime_permissions(config.admit), "runtime.lock", "--runtime-dir");
  state_lock_ = claim(state_, fs::perms::owner_all, "state.lock", "--state-dir");
}

}  // namespace hopd::daemon
