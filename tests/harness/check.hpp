// The one way that every operator is run and judged.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/catch.hpp"
#include "harness/data.hpp"
#include "harness/plan.hpp"

namespace test {

struct Case {
  Planner plan;
  std::vector<Data> inputs;
  bool in_place = false;  // Whether the first output may be the first input's buffer.
  bool indices_in_range = true;
};

// Runs a case in its own layout with every buffer against a no-access page at its end, then at its start, then at an
// odd offset, on one to three threads, and in place if it may. All must give the same bits, allocate nothing, and leave
// the inputs and the memory around them alone.
std::vector<Data> run(const Case& subject, const Descs& outputs);

// Runs a case and compares it with exact results. Images are run in both layouts, which must also agree. It is
// also run with weights that were packed for larger shapes, in the room that their plan states.
void check(const Case& subject, const std::vector<Expected>& expected);
void check(const Case& subject, const Expected& expected);

// Checks a result with parameters that cover it, and if it is quantised, half the time with far finer ones as well.
void check_fitted(const Case& subject, const Expected& expected, Random& random);

// For sweeps: a reference gives no result for arguments that the definition rejects, and validate must agree.
// Returns whether they were accepted.
bool check_or_refused(const Case& subject, const std::optional<Expected>& expected, Random& random);

// That validate refuses, with a message that holds `words`.
void check_refused(const Planner& plan, const Descs& inputs, const Descs& outputs, const std::string& words);

// The message of the InvalidArgument that `action` throws, or nothing.
std::string error_of(const std::function<void()>& action);

// That `action` throws InvalidArgument with a message that holds `words`.
void check_throws(const std::function<void()>& action, const std::string& words);

}  // namespace test
