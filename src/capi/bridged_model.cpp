#include "capi/bridged_model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "capi/densities.hpp"
#include "capi/guard.hpp"
#include "io/formats.hpp"
#include "run/load.hpp"

namespace stanchion::capi {
namespace {

struct Generator : bs_rng {
  explicit Generator(unsigned int seed) : random(seed, kClientStream) {}
  Random random;
};

Random& random_of(bs_rng* rng) {
  if (!rng) throw Error("this call needs a random number generator, and was given a null pointer");
  return static_cast<Generator*>(rng)->random;
}

io::Data parse(const char* json) {
  if (!json || !*json) return {};
  io::TextInput input("the JSON text", json);
  return io::parse_json(input);
}

io::Data read_or_parse(const char* data) {
  return data && std::string_view(data).ends_with(".json") ? io::read_data(data) : parse(data);
}

model::Terms terms_of(bool propto, bool jacobian) { return {.jacobian = jacobian, .constants = !propto}; }

// Clients look for the lines about BridgeStan's version and Stan's switches.
std::string describe(const Settings& settings, const model::Gradient& gradient) {
  return fmt::format(
      "BridgeStan version: {}.{}.{}\nStanchion version: {}\n{}\nStan C++ Defines:\n\tSTAN_THREADS=true\n"
      "\tSTAN_MPI=false\n\tSTAN_OPENCL={}\n\tSTAN_NO_RANGE_CHECKS=false\n\tBRIDGESTAN_AD_HESSIAN={}\n",
      kMajorVersion, kMinorVersion, kPatchVersion, run::version(), run::describe_device(gradient), gradient.batched,
      settings.exact_hessians);
}

class BridgedModel : public bs_model {
 public:
  BridgedModel(stan::Program program, const Settings& settings, io::Data data, model::Options options)
      : model_(std::move(program), std::move(data), std::move(options)),
        densities_(model_, settings.device, settings.exact_hessians),
        name_(settings.name),
        // Compiling now reports a missing device here. Samplers take a failed gradient for a rejection.
        info_(describe(settings, densities_.compiled({}))),
        unconstrained_names_(fmt::format("{}", fmt::join(model_.unconstrained_names(), ","))) {
    for (const bool transformed : {false, true}) {
      for (const bool generated : {false, true}) {
        std::vector<std::string_view> chosen;
        for (const auto& [first, count] : column_ranges(transformed, generated)) {
          const auto names = std::span(model_.column_names()).subspan(first, count);
          chosen.insert(chosen.end(), names.begin(), names.end());
        }
        names_[transformed][generated] = fmt::format("{}", fmt::join(chosen, ","));
      }
    }
  }

  const char* name() const noexcept override { return name_.c_str(); }
  const char* info() const noexcept override { return info_.c_str(); }
  const char* names(bool transformed, bool generated) const noexcept override {
    return names_[transformed][generated].c_str();
  }
  const char* unconstrained_names() const noexcept override { return unconstrained_names_.c_str(); }
  int size(bool transformed, bool generated) const noexcept override {
    const auto [leading, trailing] = column_ranges(transformed, generated);
    return static_cast<int>(leading.count + trailing.count);
  }
  int unconstrained_size() const noexcept override { return static_cast<int>(model_.unconstrained_size()); }

  int constrain(bool transformed, bool generated, const double* point, double* values, bs_rng* rng,
                char** error) const noexcept override try {
    const Workspaces::Lease workspace(workspaces_);
    using enum stan::BlockKind;
    auto& writer = generated ? workspace->generated : transformed ? workspace->transformed : workspace->parameters;
    if (!writer) {
      writer = model_.partial_writer(generated     ? GeneratedQuantities
                                     : transformed ? TransformedParameters
                                                   : Parameters);
    }
    Random unused(0, 0);
    std::vector<double>& columns = workspace->scratch;
    columns.resize(size(transformed || generated, generated));
    require_accepted(writer->write({point, model_.unconstrained_size()}, generated ? random_of(rng) : unused, columns));
    for (const auto& [first, count] : column_ranges(transformed, generated)) {
      values = std::ranges::copy(std::span(columns).subspan(first, count), values).out;
    }
    return 0;
  } catch (...) {
    return report_exception(error);
  }

  int unconstrain(const double* values, double* point, char** error) const noexcept override try {
    const Workspaces::Lease workspace(workspaces_);
    if (!workspace->unconstrainer) workspace->unconstrainer = model_.unconstrainer();
    Random unused(0, 0);
    require_accepted(workspace->unconstrainer->write({values, model_.parameter_columns()}, unused,
                                                     {point, model_.unconstrained_size()}));
    return 0;
  } catch (...) {
    return report_exception(error);
  }

  int unconstrain_json(const char* json, double* point, char** error) const noexcept override try {
    model_.unconstrain_all(parse(json), {point, model_.unconstrained_size()});
    return 0;
  } catch (...) {
    return report_exception(error);
  }

  int initialize(const char* json, bs_rng* rng, double radius, int tries, bool jacobian, double* point,
                 char** error) const noexcept override try {
    if (!std::isfinite(radius) || radius < 0) throw Error("the radius must be finite, and not negative");
    if (tries < 1) throw Error("the number of tries must be at least 1");
    const io::Data given = parse(json);
    Random& random = random_of(rng);
    const std::span coordinates(point, model_.unconstrained_size());
    std::string failure;
    for (int attempt = 0; attempt < tries; ++attempt) {
      std::ranges::generate(coordinates, [&] { return radius * (2 * random.uniform() - 1); });
      failure = try_initial_point(given, coordinates, jacobian);
      if (failure.empty()) return 0;
    }
    throw Error(
        fmt::format("Initialization failed at {} point{}. The last gave:\n{}", tries, tries == 1 ? "" : "s", failure));
  } catch (...) {
    return report_exception(error);
  }

  int log_density(bool propto, bool jacobian, const double* point, double* value, double* gradient,
                  char** error) const noexcept override try {
    *value = evaluate(terms_of(propto, jacobian), point, gradient);
    return 0;
  } catch (...) {
    return report_exception(error);
  }

  int hessian(bool propto, bool jacobian, const double* point, double* value, double* gradient, double* hessian,
              char** error) const noexcept override try {
    *value = densities_.hessian(*Workspaces::Lease(workspaces_), terms_of(propto, jacobian), point, gradient, hessian);
    return 0;
  } catch (...) {
    return report_exception(error);
  }

  int hessian_product(bool propto, bool jacobian, const double* point, const double* direction, double* value,
                      double* product, char** error) const noexcept override try {
    *value = densities_.hessian_product(*Workspaces::Lease(workspaces_), terms_of(propto, jacobian), point, direction,
                                        product);
    return 0;
  } catch (...) {
    return report_exception(error);
  }

 private:
  struct Columns {
    size_t first = 0;
    size_t count = 0;
  };

  std::array<Columns, 2> column_ranges(bool transformed, bool generated) const {
    const size_t first_generated = model_.first_generated_column();
    return {Columns{0, transformed ? first_generated : model_.parameter_columns()},
            generated ? Columns{first_generated, model_.column_names().size() - first_generated} : Columns{}};
  }

  double evaluate(model::Terms terms, const double* point, double* gradient) const {
    const Workspaces::Lease workspace(workspaces_);
    if (!gradient) workspace->scratch.resize(model_.unconstrained_size());
    return densities_.gradient(*workspace, terms, point, gradient ? gradient : workspace->scratch.data());
  }

  // Why the point does not serve, or nothing. A given value's bounds may depend on the random ones.
  std::string try_initial_point(const io::Data& given, std::span<double> point, bool jacobian) const try {
    if (!given.empty()) model_.unconstrain(given, point);
    const double value = evaluate({.jacobian = jacobian}, point.data(), nullptr);
    return std::isfinite(value) ? "" : fmt::format("a log density of {}", value);
  } catch (const std::domain_error& rejection) {
    return rejection.what();
  } catch (const Error& fault) {
    return fault.what();
  }

  model::Model model_;
  mutable Densities densities_;
  mutable Workspaces workspaces_;
  std::string name_, info_, unconstrained_names_;
  std::array<std::array<std::string, 2>, 2> names_;
};

}  // namespace

std::unique_ptr<bs_model> make_model(stan::Program program, const Settings& settings, const char* data,
                                     model::Options options) {
  return std::make_unique<BridgedModel>(std::move(program), settings, read_or_parse(data), std::move(options));
}

std::unique_ptr<bs_rng> make_rng(unsigned int seed) { return std::make_unique<Generator>(seed); }

}  // namespace stanchion::capi
