// A job on its way to an engine, and its result on the way back.
#pragma once

#include <hopd/error.h>

#include <chrono>
#include <memory>
#include <variant>

#include "daemon/engine/capacity.h"
#include "kernels/plan/result.h"
#include "shm/arena.h"

namespace hopd::daemon {

// Whom to answer.
struct ReplyTo {
  std::uint64_t client = 0;
  std::uint64_t request = 0;
  std::uint64_t bytes = 0;  // What the request counts against its client's queue.
  std::chrono::steady_clock::time_point arrived{};
  std::uint64_t version = 0;  // Of a sample's graph.
  std::uint64_t usual_read_ahead = 0;
};

struct QueuedJob {
  ReplyTo reply_to;
  kernels::Job job;
  std::shared_ptr<const GraphShape> shape;  // Also keeps the job's graph alive.
  std::shared_ptr<const void> placement{};  // Keeps alive what the job's views point to.
  std::shared_ptr<shm::Arena> arena;
  Allowance allowance;
  shm::Need need = shm::Need::now;
  // Its last burst found no memory for scratch, or rows that it could not read.
  bool alone = false;
};

struct Sample {
  shm::Slot slot;
  std::uint64_t chunk_bytes = 0;
  kernels::ResultMap map;
  // It is only to be freed, by the thread that made it. Another would contend for its malloc arena.
  kernels::Job spent{};
};

// Read-ahead for which there is no room now, or a job that was cancelled.
struct Deferred {};

struct Completion {
  ReplyTo reply_to;
  std::variant<Sample, Deferred, Error> result;
};

}  // namespace hopd::daemon
