// Ranks that work together. The first leads: it alone talks to the user.
#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "base/error.hpp"
#include "ranks/link.hpp"
#include "ranks/seats.hpp"

namespace stanchion::ranks {

// A failure of which all ranks know.
class SharedError : public Error {
 public:
  explicit SharedError(const std::string& whole_message) : Error("") {
    std::runtime_error::operator=(std::runtime_error(whole_message));
  }
};

// All members must make the same calls to exchange messages, in the same order.
class Group {
 public:
  // This process must have one of the seats.
  Group(Link& link, std::vector<Seat> seats);

  // A group of some of the members. Nothing if this process is not among them.
  std::optional<Group> part(std::vector<Seat> seats) const;

  const std::vector<Seat>& seats() const { return seats_; }
  int size() const { return static_cast<int>(seats_.size()); }
  int index() const { return index_; }
  bool leads() const { return index_ == 0; }

  // Gives all members the leader's message.
  void broadcast(std::string& message);
  // Combines all messages into the leader's, along a tree that depends on the size alone. `later` comes from members
  // that follow those in `message`.
  void reduce(std::string& message, const std::function<void(std::string& message, const std::string& later)>& combine);
  // One from each member for the leader, and none for the others.
  std::vector<std::string> gather(const std::string& message);

  // If any member has a failure, all throw: SharedError with the first one's message, or else run::Interrupted.
  void agree(const std::exception_ptr& failure = nullptr);
  // Runs the task, and agrees on its failure.
  void attempt(const std::function<void()>& task);

  // Throws SharedError with the complaint, unless all members have the same text.
  void require_same(const std::string& text, std::string_view complaint);

 private:
  Link& link_;
  std::vector<Seat> seats_;
  int index_;
  std::string incoming_;
};

}  // namespace stanchion::ranks
