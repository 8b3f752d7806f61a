#pragma once

#include <hopd/options.h>

#include <string>

namespace hopd::test {

// Streams, loads and drops at random until it is killed, and checks every batch. To each line on
// its standard input it answers, once it has got another whole epoch, with its count of batches
// since the last. Anything wrong ends it with status 1.
[[noreturn]] void play_trainer(const std::string& runtime_dir, Device device, std::uint64_t seed);

}  // namespace hopd::test
