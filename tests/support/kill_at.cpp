// For LD_PRELOAD. It kills its process just before the HOPD_TEST_KILL_AT'th call that makes a
// change to a file lasting or visible.
#include <dlfcn.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace {

template <class... Arguments>
int count_and_call(const char* name, Arguments... arguments) {
  static std::atomic<long> calls = 0;
  const char* const at = std::getenv("HOPD_TEST_KILL_AT");
  if (at != nullptr && ++calls == std::strtol(at, nullptr, 10)) std::raise(SIGKILL);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
extern "C" {
int fsync(int file) { return count_and_call("fsync", file); }
int fdatasync(int file) { return count_and_call("fdatasync", file); }
int rename(const char* from, const char* to) noexcept { return count_and_call("rename", from, to); }
int remove(const char* path) noexcept { return count_and_call("remove", path); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-redundant-declaration)
#pragma GCC visibility pop
