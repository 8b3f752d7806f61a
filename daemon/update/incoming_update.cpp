#include "daemon/update/incoming_update.h"

#include <cmath>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/limits.h"

namespace hopd::daemon {
namespace {

void require_as_announced(bool holds) {
  if (!holds)
    throw Error(ErrorCode::bad_message,
                "the update is not what was announced. Use hopd's client library.");
}

void list_tables(const update::Attributes* given, Domain domain, std::uint32_t owner,
                 GraphManifest& manifest) {
  for (const update::WholeTable* table :
       protocol::tables_of(given != nullptr ? given->tables() : nullptr)) {
    ArrayEntry entry{
        .name = std::string(protocol::text_of(table->name())),
        .domain = domain,
        .owner = owner,
        .dtype = std::string(protocol::text_of(table->dtype())),
        .shape = protocol::copy_of(table->shape()),
        .stored_as = std::string(protocol::text_of(table->stored_as())),
        .largest_error = std::isfinite(table->largest_error()) ? table->largest_error() : 0};
    protocol::check_array_name(entry.name);
    const std::uint64_t row_bytes = entry.row_bytes();
    require_as_announced(entry.shape[0] <= kMostEdges / std::max<std::uint64_t>(row_bytes, 1) &&
                         manifest.arrays.size() < protocol::kMaxArrays &&
                         manifest.find(entry.name, domain, owner) == nullptr);
    entry.bytes = entry.shape[0] * row_bytes;
    manifest.arrays.push_back(std::move(entry));
  }
}

}  // namespace

IncomingUpdate::IncomingUpdate(std::uint64_t record_bytes, shm::Budget& budget, DiskTier disk)
    : record_bytes_(record_bytes), budget_(budget), disk_(std::move(disk)) {
  protocol::check_update_size(record_bytes);
  if (record_bytes > protocol::kMessageBytes)
    reservation_ = reserve_for_graph(budget, record_bytes);
  bytes_.reserve(record_bytes);
}

void IncomingUpdate::add(std::span<const std::uint8_t> piece) {
  if (!tables_) {
    const std::span some =
        piece.first(std::min<std::size_t>(piece.size(), record_bytes_ - bytes_.size()));
    bytes_.insert(bytes_.end(), some.begin(), some.end());
    piece = piece.subspan(some.size());
    if (bytes_.size() == record_bytes_) open_tables();
  }
  while (!piece.empty()) {
    require_as_announced(tables_ && table_ < tables_->manifest().arrays.size());
    const std::size_t size = std::min<std::size_t>(
        piece.size(), tables_->manifest().arrays[table_].bytes - table_bytes_);
    tables_->at(table_).write(std::exchange(table_bytes_, table_bytes_ + size),
                              std::as_bytes(piece.first(size)));
    piece = piece.subspan(size);
    pass_full_tables();
  }
}

void IncomingUpdate::open_tables() {
  record_ = std::make_unique<UpdateMessage>(std::move(bytes_));
  const update::Update& update = **record_;
  GraphManifest manifest;
  for (const update::NodeChanges* each : protocol::tables_of(update.nodes()))
    list_tables(each->attributes(), Domain::node, each->type(), manifest);
  for (const update::EdgeChanges* each : protocol::tables_of(update.edges()))
    list_tables(each->attributes(), Domain::edge, each->relation(), manifest);
  // Most updates have none, and should not pay for measuring the free memory.
  tables_ = manifest.arrays.empty()
                ? std::make_unique<GraphArrays>(std::move(manifest),
                                                std::vector<std::shared_ptr<Array>>())
                : std::make_unique<GraphArrays>(std::move(manifest), budget_, disk_);
  pass_full_tables();
}

void IncomingUpdate::pass_full_tables() {
  const std::vector<ArrayEntry>& entries = tables_->manifest().arrays;
  for (; table_ < entries.size() && table_bytes_ == entries[table_].bytes; ++table_)
    table_bytes_ = 0;
  if (table_ == entries.size()) tables_->seal();
}

const UpdateMessage& IncomingUpdate::record() const {
  tables();
  return *record_;
}

const GraphArrays& IncomingUpdate::tables() const {
  require_as_announced(tables_ && table_ == tables_->manifest().arrays.size());
  return *tables_;
}

}  // namespace hopd::daemon
