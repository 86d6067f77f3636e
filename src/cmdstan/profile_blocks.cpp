#include "cmdstan/profile_blocks.hpp"

#include <algorithm>
#include <set>

#include "stan/walk.hpp"

namespace stanchion::cmdstan {
namespace {

bool contains(SourceSpan outer, SourceSpan inner) {
  return outer.file == inner.file && outer.begin <= inner.begin && inner.end <= outer.end;
}

}  // namespace

ProfileBlocks::ProfileBlocks(const stan::Program& program) {
  std::set<std::string> names;
  for_each_statement(program, [&](const stan::Stmt& statement) {
    if (statement.kind != stan::StmtKind::Profile) return;
    names.insert(statement.name);
    // An #include inside the block puts some of its statements in another file.
    stan::for_each_statement({&statement, 1}, [&](const stan::Stmt& inner) {
      if (&inner == &statement || inner.span.file != statement.span.file)
        blocks_.emplace_back(statement.name, inner.span);
    });
  });
  names_.assign(names.begin(), names.end());
  if (names_.empty()) return;
  for (const auto& defined : program.functions) {
    const std::optional<stan::Stmt>& body = defined->body;
    if (!body) continue;
    Function& function = functions_.emplace_back(Function{body->span});
    for_each_statement(program, [&](const stan::Stmt& statement) {
      for_each_expression(statement, [&](const stan::Expr& expr) {
        if (expr.function == defined.get()) function.calls.push_back(statement.span);
      });
    });
  }
  for (size_t kind = 0; kind < statements_.size(); ++kind) {
    for (const stan::Stmt& statement : program.blocks[kind]) statements_[kind].push_back(statement.span);
  }
}

std::vector<SourceSpan> ProfileBlocks::regions_of(const std::string& name) const {
  std::vector<SourceSpan> regions;
  for (const auto& [block, span] : blocks_) {
    if (block == name) regions.push_back(span);
  }
  return regions;
}

double ProfileBlocks::share_within(const std::vector<SourceSpan>& regions, SourceSpan place,
                                   std::vector<const Function*>& open) const {
  if (std::ranges::any_of(regions, [&](SourceSpan region) { return contains(region, place); })) return 1;
  const auto function = std::ranges::find_if(functions_, [&](const Function& f) { return contains(f.span, place); });
  if (function == functions_.end()) return 0;
  open.push_back(&*function);
  double sum = 0;
  int count = 0;
  for (const SourceSpan call : function->calls) {
    const bool recursive = std::ranges::any_of(open, [&](const Function* f) { return contains(f->span, call); });
    if (recursive) continue;
    sum += share_within(regions, call, open);
    ++count;
  }
  open.pop_back();
  return sum / std::max(count, 1);
}

double ProfileBlocks::share(const std::string& name, SourceSpan place) const {
  std::vector<const Function*> open;
  return share_within(regions_of(name), place, open);
}

bool ProfileBlocks::runs_in(const std::string& name, stan::BlockKind kind) const {
  std::vector<const Function*> open;
  return std::ranges::any_of(regions_of(name), [&](SourceSpan region) {
    return share_within(statements_.at(static_cast<size_t>(kind)), region, open) > 0;
  });
}

}  // namespace stanchion::cmdstan
