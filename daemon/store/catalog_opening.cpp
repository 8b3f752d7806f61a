// How the catalog opens what an earlier run stored, and reports what cannot be served.
#include <spdlog/spdlog.h>

#include "daemon/store/catalog.h"
#include "daemon/store/manifest_file.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {

using protocol::printable;
using protocol::quote;

TimelinePtr Catalog::read_stored(const std::string& name, std::uint64_t kept_back,
                                 std::uint32_t& format) {
  Hardware& hardware = placer_.hardware();
  Store::Stored stored = store_.read(name, hardware.host_graphs, &hardware.disk, kept_back);
  format = stored.format;
  const std::optional<PartEntry>& part = stored.arrays.manifest().part;
  if (part && (part->rank != cluster_.rank || part->ranks != cluster_.ranks())) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("what is stored is the part of rank {} of {}. Start the daemon as that "
                            "rank, or load the graph again with `overwrite`."_marked,
                            part->rank, part->ranks));
  }
  TimelinePtr timeline =
      place(name, std::move(stored.arrays), nullptr, std::move(stored.trail.recent));
  if (stored.trail.log == 0) return timeline;
  timeline->recover(std::make_shared<UpdateLog>(store_.arrays_dir(name), stored.trail.log));
  if (cluster_.ranks() == 0) timeline->commit();  // Nobody is left to decide against it.
  return timeline;
}

void Catalog::open_stored(const std::string& name) {
  protocol::check_graph_name(name);
  unopened_.erase(name);
  std::uint64_t kept_back = 0;
  for (const auto& [other, bytes] : unopened_) kept_back += bytes;
  std::uint32_t format = 0;
  TimelinePtr timeline;
  try {
    timeline = read_stored(name, kept_back, format);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || format == 0) throw;
    // The attributes left no room for the updates, so this time they stay on disk.
    timeline = read_stored(name, placer_.hardware().host_graphs.limit(), format);
  }
  serve(timeline);
  store_.sweep(name);
  log_served("opened", *timeline->head());
  if (format == kStoredFormat) return;
  // The old file stays whole until the new manifest is renamed over it.
  try {
    save(timeline);
    spdlog::info("migrated graph '{}' from format {} to {}", name, format, kStoredFormat);
  } catch (const std::exception& error) {
    spdlog::warn("graph '{}' is served, but stays in format {} until the next start: {}", name,
                 format, printable(error.what()));
  }
}

void Catalog::restore(const std::string& name) {
  const ExclusiveUse use(locks_of(name));
  std::string cause;
  try {
    return open_stored(name);
  } catch (const NewerFormat& error) {
    cause = fmt::format("{}. Upgrade hopd.", error.cause());
  } catch (const DamagedGraph& error) {
    try {
      return report_damaged(name, std::string(": ") + error.cause(), store_.set_aside(name));
    } catch (const std::system_error& failure) {
      cause = fmt::format("its file is damaged: {}. It could not be set aside: {}", error.cause(),
                          printable(failure.what()));
    }
  } catch (const std::exception& error) {
    cause = printable(error.what());
  }
  spdlog::error("not serving stored graph {}: {}", quote(name), cause);
  set(name, Entry{nullptr, cause});
}

void Catalog::report_damaged(const std::string& name, const std::string& how,
                             const std::filesystem::path& aside) {
  const std::string cause =
      fmt::format("its file is damaged{}. It is set aside as {}; load the graph again.", how,
                  printable(aside.native()));
  spdlog::error("not serving stored graph {}: {}", quote(name), cause);
  set(name, Entry{.why_not_served = cause, .stored = false, .aside = aside});
}

void Catalog::report_lost() {
  for (const auto& [name, aside] : store_.files_set_aside()) {
    if (!knows(name)) report_damaged(name, "", aside);
  }
  for (const std::string& name : store_.names_expected()) {
    if (knows(name) || stamp_of(store_.path_of(name))) continue;
    spdlog::error("not serving stored graph {}: its file is missing", quote(name));
    set(name,
        Entry{.why_not_served = "its file is missing; load the graph again.", .stored = false});
  }
}

}  // namespace hopd::daemon
