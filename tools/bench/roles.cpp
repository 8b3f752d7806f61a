#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "tools/bench/baselines.h"
#include "tools/bench/modes.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

void answer(double value) { std::cout << value << '\n' << std::flush; }

// Returns batches a second. Starting each new epoch counts as part of the time, as for a trainer.
double stream_for(Workload& workload, double seconds) {
  const Clock::time_point start = Clock::now();
  for (std::size_t batches = 0;;) {
    std::size_t number = 0;
    for (const Batch& batch : workload.stream(Strategy::uniform)) {
      ++batches;
      if (const double elapsed = seconds_since(start); elapsed >= seconds) {
        workload.hold_for_check(number, batch);
        return static_cast<double>(batches) / elapsed;
      }
      ++number;
    }
  }
}

}  // namespace

void play_busy_trainer(int gpu) {
  const auto step = make_busy_step(gpu);
  for (std::string line;;) {
    const Clock::time_point start = Clock::now();
    double steps = 0;
    for (pollfd input{STDIN_FILENO, POLLIN, 0}; steps == 0 || poll(&input, 1, 0) == 0; ++steps) {
      step();
    }
    if (!std::getline(std::cin, line)) return;
    answer(steps / seconds_since(start));
  }
}

void play_client(const std::string& runtime_dir, Device device) {
  Workload workload(Client::connect({.runtime_dir = runtime_dir}).graph(kGraphName), device,
                    getpid());
  for (std::string line; std::getline(std::cin, line);) {
    answer(line == "check" ? static_cast<double>(workload.check_held())
                           : stream_for(workload, std::stod(line)));
  }
}

}  // namespace hopd::bench
