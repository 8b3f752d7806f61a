#include "daemon/load/graph_builder.h"
#include "daemon/load/load_target.h"

namespace hopd::daemon {
namespace {

// A graph that has lost rows does not count, so that loading it again repairs it. Nor does one of
// format 1 whose edges did not show how it was loaded.
GraphPtr find_loaded(Catalog& catalog, const LoadPlan& plan) {
  if (!plan.temporary) {
    GraphPtr loaded = catalog.find_loaded(plan.name, plan.content, std::nullopt, plan.overwrite);
    if (!loaded || loaded->base().has_lost_rows()) return nullptr;
    const EdgeOptions options = loaded->manifest().edge_options.value_or(EdgeOptions{});
    if (options.are_inferred &&
        (plan.undirected > options.undirected || plan.coalesce > options.coalesce))
      return nullptr;
    catalog.keep_stored(plan.name);
    return loaded;
  }
  GraphPtr held = catalog.find(plan.name, GraphManifest{plan.content}.version());
  return held && held->manifest().content == plan.content && !held->base().has_lost_rows()
             ? held
             : nullptr;
}

class LocalTransaction final : public LoadTransaction {
 public:
  LocalTransaction(Catalog& catalog, shm::Budget& budget) : catalog_(catalog), budget_(budget) {}

  GraphWriter& open(const LoadPlan& plan, EdgeCounters& counted) override {
    builder_ = std::make_unique<GraphBuilder>(plan, counted, budget_,
                                              catalog_.tier_for_loading(plan.name));
    return *builder_;
  }

  GraphPtr commit(const LoadPlan& plan) override {
    if (GraphPtr loaded = find_loaded(catalog_, plan)) return loaded;
    GraphArrays arrays = std::move(*builder_).finish();
    return plan.temporary ? catalog_.hold(plan.name, std::move(arrays))
                          : catalog_.commit(plan.name, std::move(arrays));
  }

 private:
  Catalog& catalog_;
  shm::Budget& budget_;
  std::unique_ptr<GraphBuilder> builder_;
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
