// A fit as one HTML page, without scripts or links to other files.
#pragma once

#include "run/diagnosis.hpp"

namespace stanchion::run {

// Plots the named variables or elements, or else a choice that starts with the worst. Throws Error for an unknown name.
std::string html_report(const Draws& draws, const Diagnosis& diagnosis, const std::string& title,
                        const std::vector<std::string>& names);

}  // namespace stanchion::run
