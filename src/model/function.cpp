#include "model/function.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "ir/exported.hpp"
#include "stan/lower/entry_function.hpp"
#include "stan/lower/specialized_program.hpp"

namespace stanchion::model {
namespace {

constexpr double kExpectedCalls = 1e4;

// The host's side of stan/lower/packing.hpp. No real has a parameter's type.
class PackedArguments {
 public:
  PackedArguments(const stan::FunctionDefinition& function, std::span<const io::Array> values) : remaining_(values) {
    for (const stan::Parameter& parameter : function.parameters) add(parameter, parameter.type, {});
    if (!remaining_.empty()) throw Error(function.span, function.name + " was given too many values");
    ints_[1] = to_int(reals_.size(), function.span);
    ints_[2] = to_int(ints_.size(), function.span);
    reals_.resize(reals_.size() + ir::kPadding / sizeof(double));
    ints_.resize(ints_.size() + ir::kPadding / sizeof(int32_t));
  }

  std::array<void*, 3> pointers() { return {reals_.data(), reals_.data(), ints_.data()}; }

 private:
  static int32_t to_int(size_t size, SourceSpan span) {
    if (size > std::numeric_limits<int32_t>::max()) throw Limitation(span, "arguments whose sizes exceed 32 bits");
    return static_cast<int32_t>(size);
  }

  // `outer` has the sizes of the arrays around a tuple, which all its members share.
  void add(const stan::Parameter& parameter, const stan::Type& type, std::span<const int64_t> outer) {
    const auto require = [&](bool holds) {
      if (!holds)
        throw Error(parameter.span, "the value of " + parameter.name + " is not " + to_string(parameter.type));
    };
    require(!remaining_.empty());
    const io::Array& value = remaining_.front();
    const size_t rank = outer.size() + type.rank();
    require(value.dims.size() >= rank && std::equal(outer.begin(), outer.end(), value.dims.begin()));
    const std::span dims(value.dims.data(), rank);
    for (const stan::Type& member : type.members) add(parameter, member, dims);
    if (!type.members.empty()) return;

    const bool complex = type.scalar == stan::Scalar::Complex;
    require(value.dims.size() == rank + complex && (!complex || value.dims.back() == 2));
    require(value.is_int == (type.scalar == stan::Scalar::Int));
    for (const int64_t dim : dims) ints_.push_back(to_int(dim, parameter.span));
    ints_.insert(ints_.end(), value.ints.begin(), value.ints.end());
    reals_.insert(reals_.end(), value.reals.begin(), value.reals.end());
    remaining_ = remaining_.subspan(1);
  }

  std::span<const io::Array> remaining_;
  std::vector<double> reals_;
  std::vector<int32_t> ints_{0, 0, 0};
};

}  // namespace

Function::Function(const stan::Program& program, const stan::FunctionDefinition& definition, const Externals& externals)
    : definition_(definition),
      host_(bind_externals(program, externals)),
      lowered_(stan::lower::lower_entry_function(program, definition, host_)),
      optimized_(optimize(lowered_.module(), {}, false, true)),
      executable_(make_executable(optimized_->function(stan::lower::kEntry), kExpectedCalls)) {}

Function::~Function() = default;

std::vector<io::Array> Function::call(std::span<const io::Array> arguments, Random random,
                                      std::function<void(std::string_view line)> print) const {
  PackedArguments packed(definition_, arguments);
  std::vector<io::Array> results;
  const auto receive = [&](std::span<const ir::Operand> operands) {
    for (const ir::Operand& operand : operands) {
      ir::DataArray array = ir::to_data(operand, {});
      results.push_back(
          {std::move(array.dims), std::move(array.ints), std::move(array.reals), array.type == ir::Type::Int});
    }
  };
  run_or_throw(*executable_, lowered_, packed.pointers(), {&random, std::move(print), receive});
  return results;
}

}  // namespace stanchion::model
