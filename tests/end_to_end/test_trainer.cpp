// A client for tests to stop and kill: test-trainer RUNTIME_DIR cpu|cuda
// It runs one command a line, on the graph "g", and answers each with a line.
#include <hopd/client.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <numeric>
#include <utility>

namespace {

void say(const std::string& line) { std::cout << line << '\n' << std::flush; }

std::string command() {
  std::string line;
  std::getline(std::cin, line);
  return line;
}

class Trainer {
 public:
  Trainer(const std::string& runtime_dir, hopd::Device device)
      : client_(hopd::Client::connect({.runtime_dir = runtime_dir})), device_(device) {
    std::iota(ids_.begin(), ids_.end(), 0);
  }

  std::string run(const std::string& line) {
    if (line == "start") stream_ = client_.graph("g").stream(ids_, options(), {.batch_size = 100});
    if (line == "ask") pending_ = client_.graph("g").sample_async(ids_, options());
    if (line == "take") take(3);
    if (line == "finish") take(ids_.size());
    if (line == "walk")
      client_.graph("g").walk(std::vector<std::int64_t>(8000),
                              {.length = 4096, .q = 0.0001, .device = device_});
    if (line == "load") load_with_a_pause();
    if (line == "fork-and-finish") fork_and_finish();
    if (line == "fork-and-idle") fork_and_idle();
    return std::to_string(digest_);
  }

 private:
  hopd::SampleOptions options() const {
    return {.fanouts = {10, 10}, .seed = 7, .device = device_};
  }

  void take(std::size_t most) {
    for (std::size_t taken = 0; taken < most && (held_ = stream_.value().next()); ++taken) {
      for (const hopd::Array& array : {held_->node, held_->row, held_->col}) {
        for (const std::int64_t value : array.to_vector()) digest_ = digest_ * 1'000'003 + value;
      }
    }
  }

  // Loads "slow", each node's self loop, and waits for a line when it has sent a part.
  void load_with_a_pause() {
    bool paused = false;
    const auto pause_once = [&](double share) {
      if (share < 0.5 || std::exchange(paused, true)) return;
      client_.status();
      say("paused");
      command();
    };
    client_.load("slow", {ids_, ids_}, {.progress = pause_once});
  }

  void fork_and_finish() {
    if (const pid_t child = fork(); child != 0) {
      waitpid(child, nullptr, 0);
      return;
    }
    say(run("finish"));
    _exit(0);
  }

  // The child ends when the test closes standard input.
  static void fork_and_idle() {
    if (fork() != 0) return;
    command();
    _exit(0);
  }

  hopd::Client client_;
  hopd::Device device_;
  std::vector<std::int64_t> ids_ = std::vector<std::int64_t>(10'000);
  std::optional<hopd::Stream> stream_;
  std::optional<hopd::PendingBatch> pending_;
  std::optional<hopd::Batch> held_;
  std::uint64_t digest_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  Trainer trainer(argv[1],
                  std::string(argv[2]) == "cuda" ? hopd::Device::cuda() : hopd::Device::cpu());
  for (std::string line = command(); !line.empty(); line = command()) say(trainer.run(line));
  return 0;
} catch (const std::exception& error) {
  say(error.what());
  return 1;
}
