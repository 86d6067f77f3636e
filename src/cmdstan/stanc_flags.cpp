#include "cmdstan/stanc_flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "cmdstan/text.hpp"

namespace stanchion::cmdstan {
namespace {

constexpr std::array kIgnored = {
    "--O",     "--O0",  "--O1",    "--Oexperimental", "--standalone-functions", "--warn-uninitialized",
    "--color", "-fsoa", "-fno-soa"};
constexpr std::array kCanonical = {"deprecations", "parentheses", "braces", "includes", "strip-comments"};

// CmdStanR quotes values for a shell, even where it uses none.
std::string unquoted(std::string text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string> items_of(const std::string& list) {
  std::vector<std::string> items = split(list, ',');
  for (std::string& item : items) item = unquoted(item);
  const bool quoted_whole = items.size() > 1 && items[0].find_first_of("'\"") == 0;
  return quoted_whole ? split(unquoted(list), ',') : items;
}

// Whether the text is blanks and then a flag, which may be in quotes.
bool leads_to_flag(std::string_view text) {
  if (!text.starts_with(' ') && !text.starts_with('\t')) return false;
  text = trimmed(text);
  if (text.starts_with('\'') || text.starts_with('"')) text.remove_prefix(1);
  return text.starts_with("--") || text.starts_with("-I ") || text.starts_with("-f");
}

// Of the quoted value that starts the text, or 0. Only a quote at the end of a value closes it, since cmdstanpy and
// cmdstanr 0.9 do not escape the quotes in a path.
size_t quoted_size(std::string_view text) {
  const char quote = text.front();
  if (quote != '\'' && quote != '"') return 0;
  for (size_t at = 1; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at + 1);
    if (text[at] == quote && (rest.empty() || rest.starts_with(',') || leads_to_flag(rest))) return at + 1;
    if (quote == '"' && text[at] == '\\') ++at;
  }
  return 0;
}

// Undoes the escapes for make, and then those for a shell.
std::string inside_quotes(std::string_view quoted) {
  std::string text = replaced(std::string(quoted.substr(1, quoted.size() - 2)), "$$", "$");
  if (quoted.front() == '\'') return replaced(text, R"('\'')", "'");
  for (size_t at = 0; at + 1 < text.size(); ++at) {
    if (text[at] == '\\' && std::string_view(R"("$`\)").contains(text[at + 1])) text.erase(at, 1);
  }
  return text;
}

bool* find_switch(StancFlags& flags, std::string_view name) {
  const std::map<std::string_view, bool*> switches = {{"--auto-format", &flags.format},
                                                      {"--info", &flags.info},
                                                      {"--warn-pedantic", &flags.pedantic},
                                                      {"--use-opencl", &flags.use_opencl},
                                                      {"--print-cpp", &flags.print_cpp},
                                                      {"--help", &flags.help},
                                                      {"--version", &flags.version},
                                                      {"--allow-undefined", &flags.allow_undefined},
                                                      {"--allow_undefined", &flags.allow_undefined}};
  const auto found = switches.find(name);
  return found == switches.end() ? nullptr : found->second;
}

template <typename Value>
void set_option(StancFlags& flags, const std::string& name, const Value& value) {
  if (name == "--o" || name == "-o" || name == "--output") {
    flags.output = unquoted(value());
  } else if (name == "--name") {
    flags.name = unquoted(value());
  } else if (name == "--filename-in-msg") {
    flags.filename_in_messages = unquoted(value());
  } else if (name == "--include-paths" || name == "--include_paths" || name == "-I") {
    for (const std::string& path : items_of(value())) flags.include_paths.emplace_back(path);
  } else if (name == "--max-line-length") {
    const double length = parse_number(value()).value_or(0);
    if (length < 1 || length > 1e6) throw BadStancFlag("--max-line-length needs a positive number");
    flags.line_length = static_cast<int>(length);
  } else if (name == "--canonicalize") {
    for (const std::string& item : items_of(value())) {
      if (std::ranges::find(kCanonical, item) == kCanonical.end()) {
        throw BadStancFlag(fmt::format("--canonicalize takes {}, and not '{}'", fmt::join(kCanonical, ", "), item));
      }
      flags.canonicalize.push_back(item);
    }
  } else {
    throw BadStancFlag(fmt::format("Stanchion's stanc has no option '{}'", name));
  }
}

}  // namespace

StancFlags parse_stanc_flags(std::span<const std::string> arguments) {
  StancFlags flags;
  for (size_t k = 0; k < arguments.size(); ++k) {
    const std::string& argument = arguments[k];
    const size_t end = argument.find_first_of("= ");
    const std::string name = argument.substr(0, end);
    if (argument.empty() || std::ranges::find(kIgnored, name) != kIgnored.end()) continue;
    if (!argument.starts_with('-')) {
      if (!flags.file.empty())
        throw BadStancFlag(fmt::format("stanc takes one program, and '{}' is a second", argument));
      flags.file = argument;
    } else if (bool* on = find_switch(flags, name)) {
      *on = true;
    } else if (name == "--print-canonical") {
      flags.format = true;
      flags.canonicalize.insert(flags.canonicalize.end(), kCanonical.begin(), kCanonical.end() - 1);
    } else {
      set_option(flags, name, [&] {
        if (end != std::string::npos) return argument.substr(end + 1);
        if (++k == arguments.size()) throw BadStancFlag(fmt::format("{} needs a value", name));
        return arguments[k];
      });
    }
  }
  return flags;
}

std::vector<std::string> split_stanc_flags(std::string_view text) {
  std::vector<std::string> flags(1);
  for (text = trimmed(text); !text.empty();) {
    std::string& flag = flags.back();
    const bool starts_value = flag.empty() || std::string_view("=, ").contains(flag.back());
    if (const size_t size = starts_value ? quoted_size(text) : 0; size > 0) {
      flag += inside_quotes(text.substr(0, size));
      text.remove_prefix(size);
    } else if (leads_to_flag(text)) {
      flags.emplace_back();
      text = trimmed(text);
    } else {
      if (text.starts_with("\\ ")) text.remove_prefix(1);
      flag += text.front();
      text.remove_prefix(1);
    }
  }
  std::erase(flags, "");
  return flags;
}

}  // namespace stanchion::cmdstan
