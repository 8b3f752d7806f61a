#include "tools/hopctl/output.h"

#include <iostream>

#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::hopctl {
namespace {

// The output is escaped to ASCII, so that no id can send control codes to a terminal.
std::string json_line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

void print_failure(const std::string& message, bool json) {
  std::cerr << "hopctl: " << protocol::printable(message) << '\n';
  if (json) std::cout << json_line({{"error", message}});
}

int print_outcome(const std::function<Report()>& command, bool json) {
  try {
    const Report report = command();
    std::cout << (json ? json_line(report.json()) : report.text()) << std::flush;
    if (std::cout) return report.failed ? 1 : 0;
    std::cerr << "hopctl: the output could not be written. Check where it goes.\n";
  } catch (const shm::HostMemoryShort& error) {
    print_failure(
        std::string("out of memory: ") + error.what() + ". Free some, or raise the limit.", json);
  } catch (const std::exception& error) {
    print_failure(error.what(), json);
  }
  return 1;
}

}  // namespace hopd::hopctl
