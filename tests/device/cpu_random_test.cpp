// Seeded random parallel loops, compared with the interpreter.
#include <fmt/format.h>

#include "cpu_fixture.hpp"

namespace stanchion::device {
namespace {

// Reals are whole numbers of modest size, so that rounding cannot change a branch and sums are exact in any order.
class LoopWriter {
 public:
  explicit LoopWriter(uint64_t seed) : random_(seed, 7) {}

  std::string write() {
    text_ =
        "%table = alloc real(5, 5)  %sums = alloc real(5, 5) order=[1, 0]  %own = alloc real(N)"
        "%a = for(5) { %b = for(5) { %c = sub(%a, %b)  %d = to_real(%c)  store(%table, %a, %b, %d)"
        "store(%sums, %a, %b, 0.0) } }  %e = for(N) { store(%own, %e, 1.0) }  %outer = rem(%n, 5)";
    text_ += fmt::format(" %i = for({}) parallel {{", chance(3) ? "%n" : "N");
    Scope scope{{"2.0"}, {"1", "%outer", value("load(%g, %i)")}, {}};
    scope.reals.push_back(value("to_real(%i)"));
    block(scope, 0);
    return text_ + R"(} %p = for(5) { %q = for(5) { %r = load(%sums, %p, %q)  %s = mul(%p, 5)  %t = add(%s, %q)
                      accumulate(%out, %t, %r) } }  %u = for(N) { %v = load(%own, %u)  accumulate(%out, %u, %v) })";
  }

 private:
  struct Scope {
    std::vector<std::string> reals;
    std::vector<std::string> indices;                  // Below 5.
    std::vector<std::pair<std::string, bool>> locals;  // And whether each is an array.
  };

  size_t below(size_t limit) { return random_.bits() % limit; }
  bool chance(int one_in) { return below(one_in) == 0; }
  std::string pick(const std::vector<std::string>& names) { return names[below(names.size())]; }

  std::string value(const std::string& expression) {
    const std::string name = fmt::format("%v{}", next_++);
    text_ += fmt::format("\n{} = {}", name, expression);
    return name;
  }

  std::string condition(const Scope& scope) {
    const auto& names = chance(2) ? scope.reals : scope.indices;
    const std::string left = pick(names);
    return value(fmt::format("lt({}, {})", left, pick(names)));
  }

  std::string place(const Scope& scope, bool writing) {
    const std::string a = pick(scope.indices), b = pick(scope.indices);
    if (!scope.locals.empty() && !chance(3)) {
      const auto& [name, is_array] = scope.locals[below(scope.locals.size())];
      return is_array ? name + ", " + a : name;
    }
    if (uses_own_ && chance(2)) return "%own, %i";
    return writing ? "" : fmt::format("%table, {}, {}", a, b);
  }

  void block(Scope scope, int depth) {
    for (int left = depth == 0 ? 30 : 1 + below(7); left > 0; --left) statement(scope, depth);
  }

  void statement(Scope& scope, int depth) {
    const std::string real = pick(scope.reals), other = pick(scope.reals);
    const std::string index = pick(scope.indices), second = pick(scope.indices);
    switch (below(depth < 3 ? 13 : 10)) {
      case 0:
      case 1: {
        const std::string raw = value(fmt::format("{}({}, {})", pick({"add", "sub", "mul"}), real, other));
        scope.reals.push_back(value(fmt::format("max({}, -50.0)", value(fmt::format("min({}, 50.0)", raw)))));
        return;
      }
      case 2:
        scope.indices.push_back(
            value(fmt::format("rem({}, 5)", value(fmt::format("add({}, {})", index, chance(2) ? "%i" : second)))));
        scope.reals.push_back(value(fmt::format("to_real({})", scope.indices.back())));
        return;
      case 3: {
        const bool is_array = chance(2);
        const std::string name = value(is_array ? "alloc real(5)" : "alloc real()");
        if (is_array) {
          text_ += fmt::format(" {{ store({}, {}, {}) }}", name, value("for(5)"), real);
        } else {
          text_ += fmt::format(" store({}, {})", name, real);
        }
        scope.locals.emplace_back(name, is_array);
        return;
      }
      case 4:
      case 5: scope.reals.push_back(value(fmt::format("load({})", place(scope, false)))); return;
      case 6:
      case 7:
        if (const std::string target = place(scope, true); !target.empty()) {
          text_ += fmt::format(" {}({}, {})", pick({"store", "accumulate"}), target, real);
        }
        return;
      case 8: text_ += fmt::format(" accumulate(%sums, {}, {}, {})", index, second, real); return;
      case 9: {
        const std::string at = chance(2) ? index : value(fmt::format("add({}, %i)", index));
        text_ += fmt::format(" accumulate(%out, {}, {})", at, real);
        return;
      }
      case 10:
      case 11:
        text_ += fmt::format(" if({}) {{", condition(scope));
        block(scope, depth + 1);
        text_ += "} else {";
        if (chance(2)) block(scope, depth + 1);
        text_ += "}";
        return;
      default: return inner_loop(scope, depth);
    }
  }

  void inner_loop(Scope scope, int depth) {
    const std::string flag = chance(3) ? value("alloc int()") : "";
    if (!flag.empty()) text_ += fmt::format(" store({}, 1)", flag);
    const std::string count = chance(2) ? "5" : pick(scope.indices);
    scope.indices.push_back(value(fmt::format("for({}{})", count, flag.empty() ? "" : ", " + flag)));
    text_ += " {";
    block(scope, depth + 1);
    if (!flag.empty()) text_ += fmt::format(" store({}, {})", flag, value(fmt::format("to_int({})", condition(scope))));
    text_ += "}";
  }

  Random random_;
  bool uses_own_ = chance(2);
  std::string text_;
  int next_ = 0;
};

TEST_F(CpuTest, RandomLoopsAgreeWithTheInterpreter) {
  for (int seed = 0; seed < 90 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    setenv("STANCHION_CPU", std::array{"avx512", "avx2", "sse2"}[seed % 3], 1);
    compare(define(LoopWriter(seed).write(), std::array{4, 7, 13, 64, 203}[seed % 5]));
  }
}

}  // namespace
}  // namespace stanchion::device
