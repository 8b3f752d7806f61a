// When NCCL is aborted while ranks connect, it forgets some of its sockets, and a thread that waits
// on one (as of 2.28). A daemon has one communicator at a time, so any socket that NCCL opened for
// an earlier one is a stray. This program's `socket` and `accept` note which are NCCL's.
#pragma once

#include <cstdint>

namespace hopd::daemon {

// From now on, for the library that holds this address.
void watch_sockets_of(const void* library);

// Tells the sockets that have been opened so far from later ones.
using SocketMark = std::uint64_t;
SocketMark mark_nccl_sockets();

// Wakes any thread that waits on one from before `mark`. It then closes its own, and
// close_stray_nccl_sockets later closes the rest.
void shut_down_nccl_sockets(SocketMark mark);

}  // namespace hopd::daemon
