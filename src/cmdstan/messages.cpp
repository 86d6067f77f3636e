#include "cmdstan/messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "cmdstan/text.hpp"

namespace stanchion::cmdstan {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// What describe() wrote, taken apart.
struct Located {
  std::string_view before;  // Whole lines.
  std::string place;        // As stanc words it.
  std::string_view message;
  std::string_view excerpt;
  std::string_view after;
};

std::optional<Located> locate(std::string_view text) {
  const size_t caret = text.find("\n      | ");
  size_t severity = kNowhere;
  for (const char* word : {": error: ", ": rejected: ", ": warning: ", ": note: "}) {
    severity = std::min(severity, text.find(word));
  }
  if (caret == kNowhere || severity >= caret) return std::nullopt;
  const size_t start = text.rfind('\n', severity) + 1;
  const size_t column_at = text.rfind(':', severity - 1);
  const size_t line_at = text.rfind(':', column_at - 1);
  const size_t excerpt = text.rfind('\n', caret - 1);
  const size_t message = text.find(": ", severity + 1) + 2;
  const std::optional<double> column = parse_number(text.substr(column_at + 1, severity - column_at - 1));
  if (!column || line_at == kNowhere || line_at < start || excerpt == kNowhere || excerpt < message)
    return std::nullopt;
  const size_t end = std::min(text.find('\n', caret + 1), text.size());
  const auto width = static_cast<double>(end - text.find('^', caret));
  return Located{text.substr(0, start),
                 fmt::format("'{}', line {}, column {} to column {}", text.substr(start, line_at - start),
                             text.substr(line_at + 1, column_at - line_at - 1), *column - 1, *column - 1 + width),
                 text.substr(message, excerpt - message), text.substr(excerpt + 1, end - excerpt - 1),
                 text.substr(end)};
}

// Scripts and forum answers know this by Stan's words.
std::string in_stan_words(std::string_view message) {
  const size_t missing = message.find(" is missing from the ");
  if (missing == kNowhere) return std::string(message);
  return fmt::format("variable does not exist; variable name={}; it{}", message.substr(0, missing),
                     message.substr(missing));
}

}  // namespace

std::string as_stanc_message(std::string_view text, std::string_view kind) {
  const std::optional<Located> located = locate(text);
  if (!located) return as_run_message(text);
  return fmt::format("{} in {}:\n{}\n{}{}", kind, located->place, located->excerpt, located->message, located->after);
}

std::string as_start_message(std::string_view text) {
  const std::optional<Located> located = locate(text);
  if (!located || !located->before.empty()) return as_run_message(text);
  const std::string_view message = located->message;
  const bool is_bound =
      message.find(", but must be less ") != kNowhere || message.find(", but must be greater ") != kNowhere;
  const size_t verb = message.find(" is ");
  if (!is_bound || verb == kNowhere) return as_run_message(text);
  return fmt::format("Exception: Error transforming the initial value of {}: Bounded variable{} (in {})",
                     message.substr(0, verb), message.substr(verb), located->place);
}

std::string as_run_message(std::string_view text) {
  const std::optional<Located> located = locate(text);
  std::string lead(located ? located->before : text);
  if (lead.starts_with("error: ")) lead[0] = 'E';
  if (!located) return lead;
  return fmt::format("{}Exception: {} (in {}){}", lead, in_stan_words(located->message), located->place,
                     as_run_message(located->after));
}

}  // namespace stanchion::cmdstan
