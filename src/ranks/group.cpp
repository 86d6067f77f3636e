#include "ranks/group.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/error_message.hpp"
#include "ranks/message.hpp"
#include "run/observer.hpp"

namespace stanchion::ranks {
namespace {

// The first character of an outcome. A failure's message follows it.
constexpr char kFailed = 'F';
constexpr char kInterrupted = 'I';

std::string outcome_of(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return {};
  } catch (const run::Interrupted&) {
    return {kInterrupted};
  } catch (const std::exception& error) {
    return kFailed + message_of(error);
  }
}

}  // namespace

Group::Group(Link& link, std::vector<Seat> seats)
    : link_(link),
      seats_(std::move(seats)),
      index_(static_cast<int>(std::ranges::find(seats_, link.place().rank, &Seat::rank) - seats_.begin())) {}

std::optional<Group> Group::part(std::vector<Seat> seats) const {
  Group group(link_, std::move(seats));
  return group.index() < group.size() ? std::optional(std::move(group)) : std::nullopt;
}

// In both directions, a member's parent has its index without the lowest bit.
void Group::broadcast(std::string& message) {
  const int span = leads() ? static_cast<int>(std::bit_ceil(seats_.size())) : index_ & -index_;
  if (!leads()) link_.receive(seats_[index_ - span].rank, message);
  for (int step = span / 2; step > 0; step /= 2) {
    if (index_ + step < size()) link_.send(seats_[index_ + step].rank, message);
  }
}

void Group::reduce(std::string& message, const std::function<void(std::string&, const std::string&)>& combine) {
  for (int step = 1; step < size(); step *= 2) {
    if ((index_ & step) != 0) return link_.send(seats_[index_ - step].rank, message);
    if (index_ + step >= size()) continue;
    link_.receive(seats_[index_ + step].rank, incoming_);
    combine(message, incoming_);
  }
}

std::vector<std::string> Group::gather(const std::string& message) {
  std::string all = pack({message});
  reduce(all, [](std::string& first, const std::string& later) { first += later; });
  return leads() ? unpack(all) : std::vector<std::string>();
}

void Group::agree(const std::exception_ptr& failure) {
  std::string outcome = outcome_of(failure);
  if (outcome.starts_with(kFailed) && !leads())
    outcome += fmt::format("\nThis happened in {}.", describe(seats_[index_]));
  reduce(outcome, [](std::string& first, const std::string& later) {
    if (!first.starts_with(kFailed) && !later.empty()) first = later;
  });
  broadcast(outcome);
  if (outcome.starts_with(kInterrupted)) throw run::Interrupted();
  if (!outcome.empty()) throw SharedError(outcome.substr(1));
}

void Group::attempt(const std::function<void()>& task) {
  std::exception_ptr failure;
  try {
    task();
  } catch (...) {
    failure = std::current_exception();
  }
  agree(failure);
}

void Group::require_same(const std::string& text, std::string_view complaint) {
  std::string leaders = text;
  broadcast(leaders);
  agree(text == leaders ? nullptr : std::make_exception_ptr(Error(complaint)));
}

}  // namespace stanchion::ranks
