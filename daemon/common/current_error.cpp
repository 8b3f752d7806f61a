#include "daemon/common/current_error.h"

#include <spdlog/spdlog.h>

#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const shm::HostMemoryShort& error) {
    return {ErrorCode::out_of_memory,
            fmt::format(
                "the daemon is out of memory: {}. Drop a graph, ask for less, or raise the limit.",
                error.what())};
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory,
            "the daemon is out of memory. Drop a graph, or ask for less."};
  } catch (const std::exception& error) {
    const std::string cause = protocol::printable(error.what());
    spdlog::error("a request failed: {}", cause);
    return {ErrorCode::internal, fmt::format("{}. See the daemon's log.", cause)};
  }
}

}  // namespace hopd::daemon
