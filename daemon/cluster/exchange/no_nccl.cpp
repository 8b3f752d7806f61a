// The NCCL half of exchange.h in a build without its header.
#include "daemon/cluster/exchange/exchange.h"

namespace hopd::daemon {
namespace {

constexpr const char* kNoNccl = "this hopd was built without nccl.h";

}  // namespace

void load_nccl() { throw std::runtime_error(kNoNccl); }

std::vector<std::uint8_t> make_nccl_id() { throw std::runtime_error(kNoNccl); }

std::unique_ptr<Exchange> make_nccl_exchange(Channel& /*channel*/, kernels::Router& /*router*/) {
  throw std::runtime_error(kNoNccl);
}

void close_stray_nccl_sockets() {}

}  // namespace hopd::daemon
