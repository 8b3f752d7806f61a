// libFuzzer's entry. HOPD_FUZZ_TARGET names the target.
#include <cstdint>
#include <map>

#include "libclient/protocol/paths.h"
#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                                                     std::size_t size) {
  using Targets = std::map<std::string, void (*)(std::string_view)>;
  static const auto target = Targets{
      {"file", hopd::test::fuzz_file},
      {"dataset", hopd::test::fuzz_dataset},
      {"stored", hopd::test::fuzz_stored},
      {"requests", hopd::test::fuzz_requests},
      {"update",
       hopd::test::fuzz_update}}.at(hopd::protocol::environment("HOPD_FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
