#pragma once

#include <string>

#include "scheduler/diagnosis/diagnosis.h"

namespace platoon {

// The reason and the message of a waiting pod's condition: one sentence for each cause.
WaitStatus word(const Diagnosis& diagnosis);

// Equal for diagnoses that differ only in their figures.
std::string gist_of(const Diagnosis& diagnosis);

}  // namespace platoon
