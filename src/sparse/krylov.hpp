// Krylov methods whose scalars stay on the device, so that an iteration is a fixed list of launches.
#pragma once

#include "sparse/preconditioner.hpp"
#include "sparse/vectors.hpp"

namespace stanchion::sparse {

// Once it is not kRunning, further iterations leave the solution alone.
enum Status : uint8_t { kRunning, kReached, kRestart, kIndefinite, kBreakdown, kOverflow, kDiverged, kExhausted };

// Solves A x = r from x = 0, for an r of length 1, until its own estimate of the residual reaches a target.
class Krylov {
 public:
  virtual ~Krylov() = default;

  struct Ending {
    Status status;
    int iterations;
  };
  // Overwrites r. `poll` is called between submissions, and may throw.
  Ending run(double target, int most_iterations, const std::function<void()>& poll);
  // To be called when the matrix or the preconditioner has changed.
  void forget_launches() { launches_ = nullptr; }

  const Buffer r;
  const Buffer x;

 protected:
  // The start of `state`. A method keeps its own scalars from kOwn on, and they start at 0.
  enum Slot : uint8_t { kStatus, kIterations, kTarget, kLimit, kOwn };

  Krylov(const Matrix& matrix, const Preconditioner& preconditioner, int scalars);

  virtual void start() = 0;
  virtual void iterate() = 0;
  virtual void finish() {}

  // For kernels.
  static Value is_running(const Value& state) { return state[kStatus] == kRunning; }
  static void stop_if(Kernel& k, const Value& state, const Value& condition, Status status);
  // Runs `body` once, if the method is still running.
  static void decide(Kernel& k, const Value& state, const Kernel::Block& body);
  static void end_iteration(Kernel& k, const Value& state, const Value& residual);

  Buffer vector() const { return make_vector(device, matrix.size()); }
  // z = M r, for the r whose weighted copy is in the preconditioner's input.
  void precondition(const Buffer& z) const;
  // x += state[slot] p and r -= state[slot] q. Sets the preconditioner's input, and leaves the sums of r's squares.
  void move_along(const Buffer& p, const Buffer& q, int slot) const;
  // Ends the iteration, given those sums.
  void judge_residual() const;

  Device& device;
  const Matrix& matrix;
  const Preconditioner& preconditioner;
  const Buffer state;
  const Grid elements;

 private:
  std::function<void()> launches_;
};

std::unique_ptr<Krylov> make_cg(const Matrix& matrix, const Preconditioner& preconditioner);
std::unique_ptr<Krylov> make_minres(const Matrix& matrix, const Preconditioner& preconditioner);
std::unique_ptr<Krylov> make_bicgstab(const Matrix& matrix, const Preconditioner& preconditioner);
std::unique_ptr<Krylov> make_gmres(const Matrix& matrix, const Preconditioner& preconditioner, int restart);

}  // namespace stanchion::sparse
