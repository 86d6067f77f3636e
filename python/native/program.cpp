// A checked program: its declarations, its functions, and the models made from it.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "external.hpp"
#include "model.hpp"
#include "model/function.hpp"
#include "stan/frontend.hpp"
#include "stan/pedantic.hpp"

namespace stanchion::python {
namespace {

using Checked = std::shared_ptr<const stan::Program>;
using Files = std::vector<std::pair<nb::bytes, nb::bytes>>;  // Paths and texts.

constexpr auto kBodies = stan::Bodies::kOptional;

struct Program {
  Checked checked;
  model::Externals externals;
};

struct Declaration {
  Checked program;  // The span points into it.
  std::string name;
  stan::Type type;
  SourceSpan span;
};

struct Function {
  struct Code {
    Program program;
    std::mutex compiling;
    std::unique_ptr<model::Function> compiled;
  };

  const stan::FunctionDefinition* definition = nullptr;
  std::shared_ptr<Code> code;
};

Job::Delivery deliver_program(stan::Program program) {
  return deliver(Program{std::make_shared<stan::Program>(std::move(program))});
}

Job check_program(const nb::bytes& code, const nb::bytes& name, const std::vector<nb::bytes>& folders, bool pedantic) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(folders.size());
  for (const nb::bytes& folder : folders) paths.emplace_back(from_bytes(folder));
  return Job([file = SourceFile{from_bytes(name), from_bytes(code)}, paths, pedantic](Watcher& watcher) {
    stan::Program program = stan::load_program(file, paths, kBodies);
    if (pedantic) stan::add_pedantic_warnings(program);
    for (const std::string& note : program.notes) watcher.message(run::Topic::kNote, note);
    return deliver_program(std::move(program));
  });
}

Files pack(const Program& program) {
  const auto bytes = [](const std::string& text) { return nb::bytes(text.data(), text.size()); };
  Files files;
  for (const auto& file : program.checked->files) files.emplace_back(bytes(file->path), bytes(file->text));
  return files;
}

Job unpack_program(const Files& packed) {
  if (packed.empty()) throw nb::value_error("a program has at least one file");
  std::vector<SourceFile> files;
  for (const auto& [path, text] : packed) files.push_back({from_bytes(path), from_bytes(text)});
  return Job([files](Watcher&) { return deliver_program(stan::load_program(files, kBodies)); });
}

template <stan::BlockKind kBlock>
std::vector<Declaration> declarations(const Program& program) {
  std::vector<Declaration> found;
  for (const stan::Stmt& statement : program.checked->block(kBlock)) {
    if (statement.declared)
      found.push_back({program.checked, statement.name, statement.declared->type, statement.span});
  }
  return found;
}

// The same program, with all its functions without a body bound.
Program with_externals(const Program& program, const std::vector<std::pair<std::string, External>>& externals) {
  Program bound{program.checked};
  for (const auto& [name, external] : externals) bound.externals.emplace_back(name, external.shared);
  model::bind_externals(*bound.checked, bound.externals);
  model::require_bound(*bound.checked, bound.externals);
  return bound;
}

// Takes the arrays out of `data`.
Job load(const Program& program, Data& data, uint64_t seed) {
  const auto prints = std::make_shared<Mailbox>();
  const auto work = [=, arrays = std::make_shared<io::Data>(std::move(data.arrays))](Watcher&) {
    // A model takes over its syntax tree, so each gets one of its own.
    std::vector<SourceFile> files;
    for (const auto& file : program.checked->files) files.push_back(*file);
    const run::Inputs inputs{.program = files[0].path};
    const model::Options options{.seed = seed,
                                 .print = [prints](std::string_view line) { prints->post(Channel::kPrint, line); },
                                 .externals = program.externals};
    return deliver(Model{prints, std::make_shared<run::LoadedModel>(inputs, stan::load_program(files, kBodies),
                                                                    std::move(*arrays), options)});
  };
  return Job(work, prints);
}

std::vector<Function> functions(const Program& program) {
  std::vector<Function> defined;
  for (const auto& definition : program.checked->functions) {
    defined.push_back({definition.get(), std::make_shared<Function::Code>(program)});
  }
  return defined;
}

std::vector<Declaration> parameters(const Function& function) {
  std::vector<Declaration> found;
  for (const stan::Parameter& parameter : function.definition->parameters) {
    found.push_back({function.code->program.checked, parameter.name, parameter.type, parameter.span});
  }
  return found;
}

// Takes the named arrays out of `data`.
Job call(const Function& function, Data& data, const std::vector<std::string>& names, uint64_t seed) {
  const auto arguments = std::make_shared<std::vector<io::Array>>();
  for (const std::string& name : names) arguments->push_back(std::move(data.arrays.at(name)));
  return Job([=](Watcher& watcher) {
    Function::Code& code = *function.code;
    {
      const std::lock_guard lock(code.compiling);
      if (!code.compiled)
        code.compiled =
            std::make_unique<model::Function>(*code.program.checked, *function.definition, code.program.externals);
    }
    auto results =
        code.compiled->call(*arguments, Random(seed, 0), [&](std::string_view line) { watcher.print(line); });
    return [results = std::move(results)] {
      nb::list arrays;
      for (const io::Array& result : results) arrays.append(to_numpy(result));
      return arrays;
    };
  });
}

}  // namespace

void bind_programs(nb::module_& module) {
  using stan::Type;
  nb::class_<Type>(module, "Type")
      .def_prop_ro("scalar", [](const Type& type) { return scalar_name(type.scalar); })
      .def_prop_ro("rank", &Type::rank)
      .def_ro("members", &Type::members)
      .def("__str__", [](const Type& type) { return to_string(type); });

  nb::class_<Declaration>(module, "Declaration")
      .def_ro("name", &Declaration::name)
      .def_ro("type", &Declaration::type)
      .def("describe", [](const Declaration& declaration, const std::string& problem) {
        return to_text(describe(declaration.span, "error", problem));
      });

  nb::class_<Function>(module, "Function")
      .def_prop_ro("name", [](const Function& function) { return function.definition->name; })
      .def_prop_ro("result", [](const Function& function) { return function.definition->result.type; })
      .def_prop_ro("parameters", parameters)
      .def("call", call);

  const nb::class_<External> opaque(module, "External");

  nb::class_<Program>(module, "Program")
      .def_prop_ro("data", declarations<stan::BlockKind::Data>)
      .def_prop_ro("parameters", declarations<stan::BlockKind::Parameters>)
      .def("functions", functions)
      .def("bind", with_externals)
      .def("load", load)
      .def("pack", pack);

  module.def("check_program", check_program);
  module.def("unpack_program", unpack_program);
}

}  // namespace stanchion::python
