// How much room a job gets before its sizes are known.
#pragma once

#include <cstdint>

#include "daemon/placement/shape.h"
#include "kernels/plan/job.h"

namespace hopd::daemon {

// The most that one job may take.
struct Allowance {
  std::uint64_t edges = 0;
  std::uint64_t scores = 0;
  std::uint64_t result_bytes = 0;  // Its client's quota: a larger result is not worth drawing.
};

// Gives each step its worst case if that is small, else an estimate; together within `allowance`.
void plan_capacities(kernels::Job& job, const GraphShape& shape, const Allowance& allowance);

// After `hop` overflowed, gives every step up to its end exactly what it wanted, and plans the
// later hops again. Throws hopd::Error if that exceeds `allowance`.
void raise_capacities(kernels::Job& job, const kernels::Outcome& outcome, std::size_t hop,
                      const GraphShape& shape, const Allowance& allowance);

}  // namespace hopd::daemon
