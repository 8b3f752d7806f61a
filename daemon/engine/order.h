// A job on its way to an engine, and its result on the way back.
#pragma once

#include <hopd/error.h>

#include <memory>
#include <variant>

#include "daemon/engine/capacity.h"
#include "kernels/job.h"
#include "shm/arena.h"

namespace hopd::daemon {

// Whom to answer.
struct Ticket {
  std::uint64_t client = 0;
  std::uint64_t request = 0;
  std::uint64_t bytes = 0;  // What the request counts against its client's queue.
};

struct Order {
  Ticket ticket;
  kernels::Job job;
  std::shared_ptr<const GraphShape> shape;  // Also keeps the job's graph alive.
  std::shared_ptr<shm::Arena> arena;
  Allowance allowance;
  shm::Need need = shm::Need::now;
  bool alone = false;  // Its last burst found no memory for scratch.

  // In edges. On a GPU a score's capacity costs about a hundredth of an edge's, and even an empty
  // job costs something.
  std::uint64_t work() const {
    std::uint64_t edges = job.seeds.size() + 4096;
    for (const kernels::Hop& hop : job.hops) {
      edges += hop.capacity.edges + hop.capacity.scores / 128;
    }
    // Attribute rows that may cross the network keep a burst to some hundreds of megabytes.
    if (job.part != nullptr && !job.tables.empty()) edges += job.largest_result_size() / 16;
    return edges;
  }
};

struct Sample {
  shm::Slot slot;
  std::uint64_t chunk_bytes = 0;
  kernels::Outcome outcome;
  kernels::Extras extras{};
  std::vector<kernels::TableView> tables;
};

// Read-ahead for which there is no room now.
struct PutOff {};

struct Delivery {
  Ticket ticket;
  std::variant<Sample, PutOff, Error> result;
};

}  // namespace hopd::daemon
