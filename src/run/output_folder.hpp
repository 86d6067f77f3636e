// The folder of a fit: chain_1.csv, chain_2.csv, ...
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace stanchion::run {

std::filesystem::path chain_path(const std::filesystem::path& folder, int chain, bool binary = false);
std::filesystem::path metric_path(const std::filesystem::path& folder, int chain);
std::filesystem::path checkpoint_folder(const std::filesystem::path& folder);

void remove_if_present(const std::filesystem::path& path);
// Removes a chain's file and those that belong with it.
void remove_chain(const std::filesystem::path& chain);

// In the order of their numbers. Throws Error if the folder cannot be read.
std::vector<std::filesystem::path> find_chains(const std::filesystem::path& folder);

void remove_checkpoints(const std::filesystem::path& folder);

// Creates `output` if it is missing, or a new folder named after the program if it is empty. Removes nothing.
std::filesystem::path create_output_folder(const std::filesystem::path& output, const std::filesystem::path& program);

}  // namespace stanchion::run
