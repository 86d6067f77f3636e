// The working memory of callers whose threads we do not know.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "model/curvature.hpp"
#include "model/model.hpp"

namespace stanchion::capi {

// Each part is made when a call first needs it.
struct Workspace {
  struct ForTerms {
    std::shared_ptr<model::Evaluator> evaluator;
    std::optional<model::Curvature::Multiplier> multiplier;
  };

  ForTerms& with(model::Terms terms) { return by_terms[2 * terms.constants + terms.jacobian]; }

  std::array<ForTerms, 4> by_terms;
  std::unique_ptr<model::DrawWriter> parameters, transformed, generated, unconstrainer;
  std::vector<double> scratch;
};

// Holds as many workspaces as there were ever calls at once. A gradient may take less time than a contended lock, so
// there is none, and a thread gets the workspace that its core has cached if it can.
class Workspaces {
  struct Slot {
    Slot* next = nullptr;
    std::atomic<std::thread::id> last_user;
    // Other threads read the two above, so what each call writes has its own cache line.
    alignas(64) std::atomic<bool> busy = true;
    Workspace workspace;
  };

 public:
  Workspaces() = default;
  Workspaces(const Workspaces&) = delete;
  Workspaces& operator=(const Workspaces&) = delete;
  ~Workspaces();

  class Lease {
   public:
    explicit Lease(Workspaces& workspaces) : slot_(workspaces.take()) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { slot_.busy.store(false, std::memory_order_release); }

    Workspace& operator*() const { return slot_.workspace; }
    Workspace* operator->() const { return &slot_.workspace; }

   private:
    Slot& slot_;
  };

 private:
  Slot& take();

  std::atomic<Slot*> first_ = nullptr;
};

}  // namespace stanchion::capi
