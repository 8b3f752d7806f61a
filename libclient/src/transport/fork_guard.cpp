#include "libclient/src/transport/fork_guard.h"

#include <pthread.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <set>

namespace hopd::detail {
namespace {

struct Actions {
  std::function<void()> in_child;
  std::function<void()> before;
};

struct Registry {
  std::mutex mutex;
  std::map<const ForkHandler*, Actions> actions;
  std::set<int> sockets;
  std::uint64_t generation = 0;  // Changes only while a child has a single thread.
};

Registry& registry();

void prepare_fork() {
  Registry& all = registry();
  all.mutex.lock();
  for (const auto& [owner, actions] : all.actions) {
    if (actions.before) actions.before();
  }
}

void enter_child() {
  Registry& all = registry();
  ++all.generation;
  for (const int fd : all.sockets) close(fd);
  all.sockets.clear();
  for (const auto& [owner, actions] : all.actions) actions.in_child();
  all.mutex.unlock();
}

// Never destroyed: a client may be a static object itself.
Registry& registry() {
  static Registry* const all = [] {
    pthread_atfork(prepare_fork, [] { registry().mutex.unlock(); }, enter_child);
    return new Registry;
  }();
  return *all;
}

}  // namespace

ForkHandler::ForkHandler(std::function<void()> action, std::function<void()> prepare) {
  const std::lock_guard lock(registry().mutex);
  registry().actions.emplace(this, Actions{std::move(action), std::move(prepare)});
}

ForkHandler::~ForkHandler() {
  const std::lock_guard lock(registry().mutex);
  registry().actions.erase(this);
}

void close_in_children(int fd) {
  const std::lock_guard lock(registry().mutex);
  registry().sockets.insert(fd);
}

void keep_in_children(int fd) {
  const std::lock_guard lock(registry().mutex);
  registry().sockets.erase(fd);
}

std::uint64_t process_generation() { return registry().generation; }

}  // namespace hopd::detail
