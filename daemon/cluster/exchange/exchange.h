#pragma once

#include <memory>
#include <span>

#include "daemon/cluster/exchange/channel.h"
#include "kernels/router.h"

namespace hopd::daemon {

// What goes to one peer and what comes from it, in the router's memory. Both ends know both sizes.
struct Transfer {
  Rank rank;
  std::span<const std::byte> send;
  std::span<std::byte> receive;
};

// A round's attribute rows, while they are still on their way. Later rounds may run meanwhile, but
// their rows queue behind these, so `wait` must be called. It may outlast its Exchange.
class IncomingRows {
 public:
  IncomingRows() = default;
  IncomingRows(const IncomingRows&) = delete;
  IncomingRows& operator=(const IncomingRows&) = delete;
  virtual ~IncomingRows() = default;

  // Takes in what has arrived. Returns whether `wait` would now end at once.
  virtual bool poll() = 0;

  // Throws GroupEnded, at the deadline if not before. The caller must then leave `group`.
  virtual void wait() = 0;
  virtual const Group& group() const = 0;
};

// Moves buffers among the members of one group. Its calls throw GroupEnded, at the deadline if not
// before. Destroying it releases whatever it has left waiting on the device.
class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  // Call it until it returns true, before anything else. It waits only briefly.
  virtual bool join(kernels::Router& router) = 0;

  // Transfers run in order with the work that is queued on the router. Call `wait` before giving
  // another router.
  virtual void trade(kernels::Router& router, std::span<const Transfer> transfers) = 0;

  // As `trade`, unless it returns rows that are yet to arrive.
  virtual std::unique_ptr<IncomingRows> trade_rows(kernels::Router& router,
                                                   std::span<const Transfer> transfers) {
    trade(router, transfers);
    return nullptr;
  }

  // Use this in place of Router::wait, which a lost peer could block for ever.
  virtual void wait(kernels::Router& router) = 0;
};

std::unique_ptr<Exchange> make_zeromq_exchange(std::shared_ptr<Channel> channel);

// These throw std::runtime_error, with the cause. Call load_nccl before the other two.
void load_nccl();
std::vector<std::uint8_t> make_nccl_id();
std::unique_ptr<Exchange> make_nccl_exchange(Channel& channel, kernels::Router& router);

// Call it now and then, from any thread: see nccl_sockets.h.
void close_stray_nccl_sockets();

}  // namespace hopd::daemon
