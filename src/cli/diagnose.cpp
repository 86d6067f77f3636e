#include <fmt/core.h>

#include "base/system.hpp"
#include "cli/commands.hpp"
#include "run/html_report.hpp"

namespace stanchion::cli {

void diagnose(const DiagnoseOptions& options) {
  const run::Diagnosis diagnosis(run::Draws(options.fit, run::kAllColumns, core_count()), core_count());
  fmt::print("{}", options.json ? run::format_json(diagnosis) : run::format_diagnosis(diagnosis));
}

void report(const ReportOptions& options) {
  const run::Draws draws(options.fit, run::kAllColumns, core_count());
  const std::string_view model = draws.chains[0].setting("model");
  const std::string title = model.empty() ? options.fit : fmt::format("{} in {}", model, options.fit);
  const std::string html = run::html_report(draws, run::Diagnosis(draws, core_count()), title, options.variables);
  std::filesystem::path path = options.output;
  if (path.empty()) {
    path = options.fit;
    path = std::filesystem::is_directory(path) ? path / "report.html" : path.replace_extension(".html");
  }
  File file(path, File::Mode::kReplace);
  file.write(html);
  file.close();
  fmt::print(stderr, "Wrote {}\n", path.string());
}

}  // namespace stanchion::cli
