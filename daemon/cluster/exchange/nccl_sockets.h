// When NCCL is aborted while ranks connect, it leaks some sockets, and a thread that waits on one
// (as of 2.28). A daemon has one communicator at a time, so any socket that NCCL opened for an
// earlier one is a stray. The daemon overrides `socket` and `accept` to record which are NCCL's.
#pragma once

#include <cstdint>

namespace hopd::daemon {

// Starts recording the sockets opened by the shared library that contains this address.
void watch_sockets_of(const void* library);

// Tells the sockets that have been opened so far from later ones.
using SocketMark = std::uint64_t;
SocketMark mark_nccl_sockets();

// Shuts down the sockets opened before `mark`, which wakes any thread that waits on one. That
// thread closes its own socket, and close_stray_nccl_sockets later closes the rest.
void shut_down_nccl_sockets(SocketMark mark);

}  // namespace hopd::daemon
