// baselines.h in a build without the CUDA Toolkit.
#include <stdexcept>

#include "tools/bench/baselines.h"

namespace hopd::bench {
namespace {

[[noreturn]] void refuse() { throw std::runtime_error("this hopd-bench was built without CUDA"); }

}  // namespace

Baseline make_classic(int /*gpu*/, const Csc& /*graph*/, std::span<const std::int64_t> /*seeds*/,
                      const JobShape& /*shape*/, bool /*pinned*/) {
  refuse();
}

Baseline make_floor(int /*gpu*/, const Csc& /*graph*/, std::int64_t /*nodes*/,
                    std::int64_t /*edges*/) {
  refuse();
}

double copy_bandwidth(int /*gpu*/) { refuse(); }

std::function<void()> make_busy_step(int /*gpu*/) { refuse(); }

}  // namespace hopd::bench
