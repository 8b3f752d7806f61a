// Where updates go: to this daemon's catalog, or to every rank's.
#pragma once

#include "daemon/store/updater.h"

namespace hopd::daemon {

// One update's way to its graph. Destroying it without a commit abandons the update.
class UpdateTransaction {
 public:
  virtual ~UpdateTransaction() = default;
  virtual void add(std::span<const std::uint8_t> piece) = 0;
  virtual GraphPtr commit() = 0;
};

// Only one thread may use an UpdateTarget and its transactions. They fail as the Updater does.
class UpdateTarget {
 public:
  virtual ~UpdateTarget() = default;
  virtual std::unique_ptr<UpdateTransaction> begin(UpdateRequest request) = 0;
};

std::unique_ptr<UpdateTarget> make_local_update_target(Updater& updater);

}  // namespace hopd::daemon
