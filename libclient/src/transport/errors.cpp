#include "libclient/src/transport/errors.h"

#include <fmt/format.h>

#include <new>

#include "shm/gpu.h"

namespace hopd::detail {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const shm::GpuError& error) {
    return {ErrorCode::device_unavailable,
            fmt::format("this process cannot use the GPU: {}. Check the device number and "
                        "CUDA_VISIBLE_DEVICES, or ask for results on the CPU.",
                        error.what())};
  } catch (const std::bad_alloc&) {
    return {ErrorCode::out_of_memory, "this process is out of memory. Free some, and try again."};
  } catch (const std::exception& error) {
    return {ErrorCode::system,
            fmt::format("{}. Check this process's limits with 'ulimit -a'.", error.what())};
  }
}

}  // namespace hopd::detail
