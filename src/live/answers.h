#pragma once

// What the API server's answers mean. answers.cc has the table.

#include "live/write.h"

namespace platoon {

struct Answer {
  enum class Effect {
    kDone,
    kGone,     // The object no longer exists, or its name belongs to another.
    kNone,     // The request changed nothing.
    kUnknown,  // It may have taken effect, or may yet.
  };
  // What a failure says of the request itself.
  enum class Weight {
    kNoise,    // Nothing, however often it comes.
    kFault,    // Something is broken. If that lasts, the request has to be given up.
    kRefusal,  // A no, which counts once it is repeated.
    kVerdict,  // A no, with its reason.
  };

  Effect effect = Effect::kDone;
  Weight weight = Weight::kVerdict;

  // Whether there is nothing left to do for the request.
  bool is_over() const { return effect == Effect::kDone || effect == Effect::kGone; }
  bool is_no() const { return effect == Effect::kNone && weight >= Weight::kRefusal; }
  bool operator==(const Answer&) const = default;
};

Answer answer_to(const Outcome& outcome);

}  // namespace platoon
