#include "daemon/load/update_target.h"

namespace hopd::daemon {
namespace {

class LocalUpdate final : public UpdateTransaction {
 public:
  LocalUpdate(Updater& updater, UpdateRequest request)
      : updater_(updater),
        request_(std::move(request)),
        incoming_(updater.receive(request_.name, request_.record_bytes)) {}

  void add(std::span<const std::uint8_t> piece) override { incoming_.add(piece); }
  GraphPtr commit() override { return updater_.commit(request_, incoming_); }

 private:
  Updater& updater_;
  UpdateRequest request_;
  IncomingUpdate incoming_;
};

class LocalUpdateTarget final : public UpdateTarget {
 public:
  explicit LocalUpdateTarget(Updater& updater) : updater_(updater) {}

  std::unique_ptr<UpdateTransaction> begin(UpdateRequest request) override {
    updater_.check_rights(request);
    return std::make_unique<LocalUpdate>(updater_, std::move(request));
  }

 private:
  Updater& updater_;
};

}  // namespace

std::unique_ptr<UpdateTarget> make_local_update_target(Updater& updater) {
  return std::make_unique<LocalUpdateTarget>(updater);
}

}  // namespace hopd::daemon
