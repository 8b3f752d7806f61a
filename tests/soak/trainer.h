#pragma once

#include <hopd/options.h>

#include <string>

namespace hopd::test {

// Streams, updates, loads and drops at random until it is killed, and checks every batch. To each
// line on its standard input it answers, once it has got another whole epoch, with its count of
// batches since the last. Anything wrong ends it with status 1. If it `is_strict`, it loads and
// drops nothing, and any error but a refused update counts as wrong.
[[noreturn]] void play_trainer(const std::string& runtime_dir, const std::string& ledger,
                               Device device, std::uint64_t seed, bool is_strict);

}  // namespace hopd::test
