#pragma once

// Collects the samples of all benchmarks, and sets them against the targets.

#include <string>

namespace platoon::test {

// A figure's name ends on its unit: s, B, /s, % or nothing, after a colon.
void record(const std::string& figure, double sample);

// A Markdown table of each ratio of which both sides were measured, and then of the other figures.
std::string scoreboard();

// Ends the run: a figure of a wrong result is worth nothing.
void require(bool holds, const std::string& what);

}  // namespace platoon::test
