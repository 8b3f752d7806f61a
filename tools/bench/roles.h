// The helper processes of a run. Each is hopd-bench again, reading commands from standard input.
#pragma once

#include <hopd/options.h>

#include <string>

namespace hopd::bench {

// Keeps the GPU busy. Answers each line with its steps a second since the last.
void play_busy_trainer(int gpu);

// For each line "SECONDS", streams that long and answers with its batches a second. For each
// line "check", checks the batches it has held and answers with their number.
void play_client(const std::string& runtime_dir, Device device);

}  // namespace hopd::bench
