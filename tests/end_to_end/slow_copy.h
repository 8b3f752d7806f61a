#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace hopd::test {

// Queues a kernel that runs for 50 ms, and after it a copy between GPU arrays.
void queue_slow_copy(const std::int64_t* from, std::size_t count, std::int64_t* to,
                     cudaStream_t stream);

}  // namespace hopd::test
