#include "daemon/graph/views.h"
#include "daemon/load/load_target.h"
#include "daemon/load/whole_image.h"

namespace hopd::daemon {
namespace {

GraphPtr find_loaded(Catalog& catalog, const LoadPlan& plan) {
  if (!plan.temporary) {
    GraphPtr loaded = catalog.find_loaded(plan.name, plan.content, std::nullopt, plan.overwrite);
    if (loaded) catalog.keep_stored(plan.name);
    return loaded;
  }
  GraphPtr held = catalog.find(plan.name, version_of({.content = plan.content}));
  return held && held->image().directory().content == plan.content ? held : nullptr;
}

class LocalTransaction final : public LoadTransaction {
 public:
  LocalTransaction(Catalog& catalog, shm::Budget& budget) : catalog_(catalog), budget_(budget) {}

  ImageWriter& open(const LoadPlan& plan, EdgeCounters& counted) override {
    image_ = std::make_unique<WholeImage>(plan, counted, budget_);
    return *image_;
  }

  GraphPtr commit(const LoadPlan& plan) override {
    if (GraphPtr loaded = find_loaded(catalog_, plan)) return loaded;
    ImageMemory image = std::move(*image_).finish();
    return plan.temporary ? catalog_.hold(plan.name, std::move(image))
                          : catalog_.commit(plan.name, std::move(image));
  }

 private:
  Catalog& catalog_;
  shm::Budget& budget_;
  std::unique_ptr<WholeImage> image_;
};

class LocalLoadTarget final : public LoadTarget {
 public:
  LocalLoadTarget(Catalog& catalog, shm::Budget& budget) : catalog_(catalog), budget_(budget) {}

  std::uint32_t ranks() const override { return 1; }

  Start begin(const LoadPlan& plan) override {
    if (GraphPtr loaded = find_loaded(catalog_, plan)) return {.loaded = std::move(loaded)};
    return {.transaction = std::make_unique<LocalTransaction>(catalog_, budget_)};
  }

  void drop(const std::string& name) override { catalog_.drop(name); }

 private:
  Catalog& catalog_;
  shm::Budget& budget_;
};

}  // namespace

std::unique_ptr<LoadTarget> make_local_load_target(Catalog& catalog, shm::Budget& budget) {
  return std::make_unique<LocalLoadTarget>(catalog, budget);
}

}  // namespace hopd::daemon
