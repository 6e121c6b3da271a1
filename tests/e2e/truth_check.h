/* Holds a report against a fixture's truth.json (see fixtures/truth.h). Failures start with `label`. */
#ifndef TESTS_E2E_TRUTH_CHECK_H
#define TESTS_E2E_TRUTH_CHECK_H

#include "tests/e2e/harness.h"

json_t *fixture_truth(const char *fixture);
/* Whether the case's verdict rests on a page that may not be read, and gdb wrote the core, which does not show that. */
bool core_lacks_the_evidence(const char *fixture);

/* Everything that the truth states. */
void expect_truth(const char *label, const json_t *truth, const json_t *report);
/* Only the verdict's class and its object's address. */
void expect_class_and_address(const char *label, const json_t *truth, const json_t *report);
bool has_true_grade(const json_t *truth, const json_t *verdict);
/* Whether it is `unrelated`, and more than possible. */
bool clears_rdma(const json_t *verdict);
/* No confirmed finding contradicts the truth. This must hold however little of the core is left. */
void expect_no_false_claim(const char *label, const json_t *truth, const json_t *report);

#endif
