#include "tools/hopctl/run.h"

#include <malloc.h>

#include <iostream>

#include "libclient/protocol/text.h"
#include "shm/host_memory.h"
#include "tools/hopctl/arguments.h"

namespace hopd::hopctl {
namespace {

// The output is escaped to ASCII, so that no id can send control codes to a terminal.
std::string json_line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

void report_failure(const std::string& message, bool json) {
  std::cerr << "hopctl: " << protocol::printable(message) << '\n';
  if (json) std::cout << json_line({{"error", message}});
}

int invoke(const Invocation& invocation) {
  try {
    const Report report = invocation.run();
    std::cout << (invocation.json ? json_line(report.json()) : report.text()) << std::flush;
    if (std::cout) return report.failed ? 1 : 0;
    std::cerr << "hopctl: the output could not be written. Check where it goes.\n";
  } catch (const shm::HostMemoryShort& error) {
    report_failure(
        std::string("out of memory: ") + error.what() + ". Free some, or raise the limit.",
        invocation.json);
  } catch (const std::exception& error) {
    report_failure(error.what(), invocation.json);
  }
  return 1;
}

// A load makes and frees messages of some megabytes. Left alone, malloc asks the kernel for each.
void keep_freed_messages() {
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

}  // namespace

int run(int argc, char** argv, const import::ReadOptions& defaults) try {
  keep_freed_messages();
  const auto parsed = parse_arguments(argc, argv, defaults);
  if (const int* const status = std::get_if<int>(&parsed)) return *status;
  return invoke(std::get<Invocation>(parsed));
} catch (const UsageError& error) {
  report_failure(error.what(), error.wants_json);
  return 2;
} catch (const std::exception& error) {
  std::cerr << "hopctl: " << error.what() << '\n';
  return 1;
}

}  // namespace hopd::hopctl
