// The soak's updates. Each has a random token, which it writes in several places that lie on
// different ranks. A version in which those places disagree has a part of an update.
#pragma once

#include <hopd/client.h>

#include <array>
#include <filesystem>
#include <random>

namespace hopd::test {

inline constexpr std::array kLiveGraphs{"live-replicated", "live-by-hash"};

void load_live_graphs(const Client& client, int replicas);

// Sends one update, and appends to the file `ledger` whether it was acknowledged or refused. Then
// checks a version that is at least as new. Anything wrong throws std::runtime_error, as does
// a read that fails for a lost rank, if it `is_strict`.
void write_and_read(const Client& client, const std::filesystem::path& ledger, Device device,
                    std::mt19937_64& random, bool is_strict);

// Checks that the daemon has each acknowledged update once, and no refused one. Returns how many
// were acknowledged.
std::int64_t check_ledger(const Client& client, const std::filesystem::path& ledger);

}  // namespace hopd::test
