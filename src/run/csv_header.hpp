// The comments with which CmdStan starts a CSV file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "run/output.hpp"

namespace stanchion::run {

// `method` has the lines from "method = ..." on.
std::vector<std::string> csv_header(const TableInfo& info, const std::vector<std::string>& method,
                                    const std::string& init, uint64_t seed, const std::filesystem::path& path);

// A path, made safe to stand in a header.
std::string as_header_text(std::string path);

}  // namespace stanchion::run
