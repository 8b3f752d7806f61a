#pragma once

#include <hopd/batch.h>
#include <hopd/error.h>
#include <hopd/info.h>
#include <hopd/options.h>

#include <memory>
#include <optional>

#include "libclient/protocol/message.h"

namespace hopd::detail {

class Lease;

// What becomes of a request when the connection to the daemon is lost.
enum class Recovery : std::uint8_t {
  resend,     // Goes to the next daemon, even if already sent, but is sent at most twice.
  if_unsent,  // Waits only if no daemon has seen it.
  none,       // Fails at once.
};

struct Answer {
  wire::ReplyBodyUnion body;
  std::shared_ptr<Lease> lease;  // Set for a sample that is not empty.
  std::optional<Error> error;
};

// A request and, in time, its answer. While submitted, only the Connection touches it.
struct Call {
  wire::RequestT request;
  Recovery recovery = Recovery::resend;
  Device device;  // Where a sample goes.
  Links links;
  std::shared_ptr<const GraphInfo> graph;

  // For a handle that follows: makes the call anew, if the graph's schema turns out to have
  // changed.
  std::function<std::shared_ptr<Call>()> if_outdated;

  std::optional<Answer> answer;
  std::uint64_t generation = 0;  // The process_generation() of the submitter.
  int sends = 0;
  std::uint64_t releases_before = 0;  // Slots that had been released when it was sent.

  bool is_read_ahead() const {
    const wire::SampleT* const sample = request.body.AsSample();
    return sample != nullptr && sample->ahead;
  }
};

template <class Table>
std::shared_ptr<Call> make_call(Table table, Recovery recovery = Recovery::resend) {
  auto call = std::make_shared<Call>();
  call->request.body.Set(std::move(table));
  call->recovery = recovery;
  return call;
}

}  // namespace hopd::detail
