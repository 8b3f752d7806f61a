#pragma once

#include <hopd/error.h>

#include <cstddef>
#include <memory>
#include <span>

namespace hopd::detail {

// While the result lives, a forked child finds a private copy of this shared memory at the same
// address, as it would if the memory were ordinary. Else it would see the parent's later batches
// there. It is exported for the Python module.
HOPD_API std::shared_ptr<void> snapshot_at_forks(std::span<std::byte> shared);

}  // namespace hopd::detail
