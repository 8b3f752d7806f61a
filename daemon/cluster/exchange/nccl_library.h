// NCCL's calls, fetched at run time, so that the daemon starts on a machine without it.
#pragma once

#include <dlfcn.h>
#include <fmt/format.h>
#include <nccl.h>

#include <stdexcept>

namespace hopd::daemon {

class NcclLibrary {
  // The first version in which every call can be made non-blocking, and aborted.
  static constexpr int kOldest = NCCL_VERSION(2, 18, 1);

  static void* open_library() {
    void* const library = dlopen("libnccl.so.2", RTLD_NOW);
    if (library != nullptr) return library;
    throw std::runtime_error("libnccl.so.2 was not found; install it, or add to LD_LIBRARY_PATH");
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const symbol = dlsym(library_, name);
    if (symbol == nullptr) throw std::runtime_error(fmt::format("NCCL lacks {}; upgrade it", name));
    return reinterpret_cast<Function*>(symbol);
  }

  NcclLibrary() {
    int version = 0;
    ncclGetVersion(&version);
    if (version >= kOldest) return;
    throw std::runtime_error(fmt::format("NCCL is version {}; upgrade to {}", version, kOldest));
  }

  void* library_ = open_library();

 public:
  // Throws std::runtime_error.
  static const NcclLibrary& get() {
    static const NcclLibrary library;
    return library;
  }

  std::string describe(ncclResult_t status) const {
    return fmt::format("{}: {}", ncclGetErrorString(status), ncclGetLastError(nullptr));
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is also a member's name.
#define HOPD_CALL(name) decltype(&::name) name = find<decltype(::name)>(#name)
  HOPD_CALL(ncclCommAbort);
  HOPD_CALL(ncclCommGetAsyncError);
  HOPD_CALL(ncclCommInitRankConfig);
  HOPD_CALL(ncclGetErrorString);
  HOPD_CALL(ncclGetLastError);
  HOPD_CALL(ncclGetUniqueId);
  HOPD_CALL(ncclGetVersion);
  HOPD_CALL(ncclGroupEnd);
  HOPD_CALL(ncclGroupStart);
  HOPD_CALL(ncclRecv);
  HOPD_CALL(ncclSend);
#undef HOPD_CALL
};

}  // namespace hopd::daemon
