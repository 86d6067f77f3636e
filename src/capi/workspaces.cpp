#include "capi/workspaces.hpp"

#include <utility>

namespace stanchion::capi {

Workspaces::~Workspaces() {
  for (Slot* slot = first_; slot;) delete std::exchange(slot, slot->next);
}

Workspaces::Slot& Workspaces::take() {
  const std::thread::id self = std::this_thread::get_id();
  for (Slot* slot = first_; slot; slot = slot->next) {
    if (slot->last_user == self && !slot->busy.exchange(true)) return *slot;
  }
  for (Slot* slot = first_; slot; slot = slot->next) {
    if (slot->busy.exchange(true)) continue;
    slot->last_user = self;
    return *slot;
  }
  auto* added = new Slot{.next = first_, .last_user = self};
  while (!first_.compare_exchange_weak(added->next, added)) {
  }
  return *added;
}

}  // namespace stanchion::capi
