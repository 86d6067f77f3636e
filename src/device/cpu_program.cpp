#include "device/cpu_program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <mutex>
#include <utility>

#include "base/debug.hpp"
#include "base/error.hpp"
#include "codegen/cpu/abi.hpp"
#include "codegen/cpu/object.hpp"
#include "codegen/llvm/facts.hpp"
#include "codegen/llvm/loaded_object.hpp"
#include "device/code_cache.hpp"
#include "device/cpu_team.hpp"

namespace stanchion::device {
namespace {

namespace cpu = codegen::cpu;
using ir::Op;
using ir::Status;

// Aligned to a cache line, and padded. The system provides the pages as they are touched.
class Storage {
 public:
  Storage() = default;
  explicit Storage(size_t bytes) : memory_(std::calloc(bytes + ir::kPadding + kAlignment, 1)) {}

  explicit operator bool() const { return memory_ != nullptr; }
  char* data() const {
    return static_cast<char*>(memory_.get()) + -reinterpret_cast<uintptr_t>(memory_.get()) % kAlignment;
  }

 private:
  static constexpr size_t kAlignment = 64;
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> memory_;
};

auto host_function(const ir::Module& module, auto table, const std::string& name) {
  if (!module.host || !(module.host->*table).contains(name)) throw InternalError("no host function '" + name + "'");
  return (module.host->*table).at(name);
}

cpu::Object cached_object(const ir::Function& function, const CpuOptions& options) {
  const cpu::InstructionSet instructions = cpu::host_instruction_set();
  const auto compile = [&] {
    const cpu::Object object = cpu::compile(function, instructions, options.quick);
    return fmt::format("{}\n{}", object.arena_bytes, object.code);
  };
  const std::string entry = dump_requested("llvm") || dump_requested("asm")
                                ? compile()
                                : CodeCache().get(fmt::format("{} quick={}", instructions.name, options.quick),
                                                  codegen::llvm::fingerprint(function), compile);
  return {std::stoll(entry), entry.substr(entry.find('\n') + 1)};
}

class CpuProgram;

// The functions that routines call, each compiled on first use.
class Callees {
 public:
  const CpuProgram& get(const ir::Function& function, const CpuOptions& options);

 private:
  std::mutex mutex_;
  std::unordered_map<const ir::Function*, std::unique_ptr<CpuProgram>> programs_;
};

class CpuProgram final : public ir::Executable {
 public:
  CpuProgram(const ir::Function& function, const CpuOptions& options, Callees* shared_callees)
      : CpuProgram(function, options, shared_callees, cached_object(function, options)) {}

  std::unique_ptr<ir::Instance> instantiate() const override;
  const CpuProgram& callee(std::string_view name) const {
    return callees_.get(module.function(name), {.quick = options_.quick});
  }
  int threads() const { return options_.threads; }

  const ir::Module& module;
  const cpu::Linkage linkage;
  const int64_t arena_bytes;
  std::vector<const void*> constants;
  cpu::Entry entry;

 private:
  CpuProgram(const ir::Function& function, const CpuOptions& options, Callees* shared_callees,
             const cpu::Object& object)
      : module(*function.module),
        linkage(function),
        arena_bytes(object.arena_bytes),
        options_(options),
        code_(object.code),
        callees_(shared_callees ? *shared_callees : own_callees_) {
    entry = reinterpret_cast<cpu::Entry>(code_.function(cpu::kEntryName));
    for (const ir::Node* node : linkage.constants) {
      constants.push_back(node->op == Op::Data ? aligned(*module.data.at(node->number))
                                               : reinterpret_cast<void*>(
                                                     host_function(module, &ir::HostFunctions::scalars, node->name)));
    }
  }

  // A vector load that straddles two cache lines costs twice as much, which shows for as long as the data fit a cache.
  const void* aligned(const ir::DataArray& array) {
    const size_t bytes = array.size() * (array.type == ir::Type::Int ? sizeof(int32_t) : sizeof(double));
    if (bytes > room_for_copies_) return array.bytes();
    const Storage& copy = copies_.emplace_back(bytes);
    if (!copy) throw std::bad_alloc();
    room_for_copies_ -= bytes;
    return std::memcpy(copy.data(), array.bytes(), bytes);
  }

  size_t room_for_copies_ = size_t{16} << 20;
  std::vector<Storage> copies_;
  CpuOptions options_;
  codegen::llvm::LoadedObject code_;
  Callees own_callees_;
  Callees& callees_;
};

const CpuProgram& Callees::get(const ir::Function& function, const CpuOptions& options) {
  const std::lock_guard lock(mutex_);
  std::unique_ptr<CpuProgram>& program = programs_[&function];
  if (!program) program = std::make_unique<CpuProgram>(function, options, this);
  return *program;
}

// One Routine or Print of one instance.
class Effect {
 public:
  Effect(const CpuProgram& program, const ir::Node& node)
      : program_(program), node_(node), operands_(node.args.size()), scalars_(node.args.size()) {
    if (node.op == Op::Routine) {
      routine_ = host_function(program.module, &ir::HostFunctions::routines, node.name);
      callees_.resize(node.text.size());
    }
    if (!std::ranges::all_of(node.args, [](const ir::Node* arg) { return std::ranges::is_sorted(arg->order); })) {
      throw InternalError("an operand of a routine or print is not in the default order");
    }
  }

  Status run(int64_t* words, ir::Environment& environment) {
    for (size_t k = 0; k < operands_.size(); ++k) words = read_operand(k, words);
    if (!routine_) {
      if (environment.print) environment.print(ir::format_message(node_.text, operands_));
      return Status::Ok;
    }
    ir::RoutineCall call{operands_, [this](int k) -> ir::Instance& { return callee(k); }, environment, state_};
    environment.span = node_.span;
    const Status status = routine_(call);
    if (status == Status::Ok) environment.span = {};
    for (int k = 0; k < node_.number; ++k) {
      if (scalars_[k].origin) *scalars_[k].origin = scalars_[k].integer;
    }
    return status;
  }

 private:
  // An Int of 64 bits, as an operand holds it.
  struct Scalar {
    int64_t* origin = nullptr;
    int32_t integer = 0;
    double real = 0;
  };

  int64_t* read_operand(size_t k, int64_t* words) {
    const ir::Node& arg = *node_.args[k];
    ir::Operand& operand = operands_[k];
    operand.type = arg.type == ir::Type::Real ? ir::Type::Real : ir::Type::Int;
    operand.rank = arg.is_buffer() ? arg.rank() : 0;
    operand.data = arg.is_buffer() ? reinterpret_cast<void*>(*words) : words;
    std::copy_n(words + 1, operand.rank, operand.dims.begin());
    if (operand.type == ir::Type::Int && (!arg.is_buffer() || (arg.op == Op::Alloc && operand.rank == 0))) {
      const auto wide = static_cast<int64_t*>(operand.data);
      scalars_[k] = {wide, static_cast<int32_t>(*wide), static_cast<double>(*wide)};
      // A message must not show a wrapped value.
      if (!routine_ && scalars_[k].integer != *wide) operand.type = ir::Type::Real;
      operand.data = operand.type == ir::Type::Real ? static_cast<void*>(&scalars_[k].real) : &scalars_[k].integer;
    }
    return words + 1 + operand.rank;
  }

  ir::Instance& callee(int k) {
    if (!callees_.at(k)) callees_[k] = program_.callee(node_.text[k]).instantiate();
    return *callees_[k];
  }

  const CpuProgram& program_;
  const ir::Node& node_;
  ir::Routine routine_ = nullptr;
  std::vector<ir::Operand> operands_;
  std::vector<Scalar> scalars_;
  std::vector<std::unique_ptr<ir::Instance>> callees_;
  std::unique_ptr<ir::RoutineState> state_;
};

class CpuInstance final : public ir::Instance, private cpu::Frame {
 public:
  explicit CpuInstance(const CpuProgram& program)
      : program_(program),
        arena_(program.arena_bytes),
        slots_(program.linkage.growing.size(), {nullptr, -1}),
        slot_storage_(slots_.size()) {
    for (const ir::Node* node : program.linkage.effects) effects_.emplace_back(program, *node);
    static_cast<Frame&>(*this) = {
        nullptr, program.constants.data(), arena_.data(), slots_.data(), run_effect, draw, grow_slot, share_blocks};
  }

  Status run(std::span<void* const> buffers, ir::Environment& environment) override {
    environment_ = &environment;
    if (!arena_) return out_of_memory({});
    arguments = buffers.data();
    const Status status = program_.entry(this);
    if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
    return status;
  }

 private:
  // Compiled code cannot be unwound, so an exception goes around it.
  static Status run_effect(Frame* frame, int64_t site, int64_t* words) {
    auto& self = static_cast<CpuInstance&>(*frame);
    try {
      return self.effects_[site].run(words, *self.environment_);
    } catch (...) {
      self.exception_ = std::current_exception();
      return Status::Fatal;
    }
  }

  static double draw(Frame* frame, int64_t kind) {
    auto& self = static_cast<CpuInstance&>(*frame);
    if (Random* stream = self.environment_->random) return kind == 0 ? stream->uniform() : stream->normal();
    self.exception_ = std::make_exception_ptr(InternalError("no random stream"));
    return 0.5;
  }

  static int64_t grow_slot(Frame* frame, int64_t number, double bytes) {
    auto& self = static_cast<CpuInstance&>(*frame);
    constexpr double kLargestBytes = 0x1p43;
    const ir::Node* buffer = self.program_.linkage.growing[number];
    cpu::Slot& slot = self.slots_[number];
    const double capacity = std::max(bytes, 2 * slot.capacity);
    Storage storage = capacity <= kLargestBytes ? Storage(static_cast<size_t>(capacity)) : Storage();
    if (!storage) {
      self.out_of_memory(buffer->span);
      return 0;
    }
    if (slot.data && buffer->op == Op::Resizable)
      std::memcpy(storage.data(), slot.data, static_cast<size_t>(slot.capacity));
    slot = {storage.data(), capacity};
    self.slot_storage_[number] = std::move(storage);
    return 1;
  }

  static Status share_blocks(Frame* frame, cpu::Task task, const void* captures, int64_t blocks) {
    auto& self = static_cast<CpuInstance&>(*frame);
    std::array<Status, cpu::kMostBlocks> results;
    const auto run_block = [&](int block, int member) {
      Frame own = *frame;
      if (member > 0) own.arena = self.member_arenas_[member - 1].data();
      results[block] = task(&own, captures, block);
    };
    if (self.program_.threads() > 1 && !self.team_) self.form_team();
    if (self.team_) {
      self.team_->run(blocks, std::cref(run_block));
    } else {
      for (int block = 0; block < blocks; ++block) run_block(block, 0);
    }
    return *std::max_element(results.begin(), results.begin() + blocks);
  }

  // A member touches only the pages of its arena that hold the locals of split loops.
  void form_team() {
    for (int member = 1; member < std::min(program_.threads(), cpu::kMostBlocks); ++member) {
      if (Storage own(program_.arena_bytes); own) member_arenas_.push_back(std::move(own));
    }
    team_ = std::make_unique<Team>(1 + member_arenas_.size());
  }

  Status out_of_memory(SourceSpan span) {
    environment_->message = "there is not enough memory for the program's arrays";
    environment_->span = span;
    return Status::Fatal;
  }

  const CpuProgram& program_;
  Storage arena_;
  std::vector<cpu::Slot> slots_;
  std::vector<Storage> slot_storage_;
  std::vector<Effect> effects_;
  ir::Environment* environment_ = nullptr;
  std::exception_ptr exception_;
  std::vector<Storage> member_arenas_;
  std::unique_ptr<Team> team_;
};

std::unique_ptr<ir::Instance> CpuProgram::instantiate() const { return std::make_unique<CpuInstance>(*this); }

}  // namespace

std::unique_ptr<ir::Executable> compile_for_cpu(const ir::Function& function, const CpuOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  auto program = std::make_unique<CpuProgram>(function, options, nullptr);
  if (dump_requested("time")) {
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
    fmt::print(stderr, "{}: ready for the CPU in {:.1f} ms\n", function.name, elapsed.count());
  }
  return program;
}

}  // namespace stanchion::device
