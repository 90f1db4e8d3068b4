// SPDX-License-Identifier: GPL-2.0-only
#include "unit.h"

START_TEST(an_error_outlives_later_ones)
{
	int first = fail(ENOENT, "no %s", "file"), second = fail(EINVAL, "bad %d", 7);

	ck_assert_int_lt(first, 0);
	ck_assert_int_eq(error_code(first), ENOENT);
	ck_assert_str_eq(error_text(first), "no file");
	ck_assert_int_eq(error_code(second), EINVAL);
	ck_assert_str_eq(error_text(second), "bad 7");
	ck_assert_int_eq(fail(ENOENT, "no file"), first);
	ck_assert_int_eq(error_code(ENOENT), 0);
}
END_TEST

START_TEST(a_cause_keeps_its_code)
{
	int err;

	errno = ENOSPC;
	err = fail_errno("cannot write %s", "it");
	err = fail_because(err, "giving up");
	ck_assert_int_eq(error_code(err), ENOSPC);
	ck_assert_str_eq(error_text(err), "giving up: cannot write it: No space left on device");
	errno = 0;
	ck_assert_int_eq(error_code(fail_errno("no errno")), EIO);
	ck_assert_str_eq(error_text(-EPERM), strerror(EPERM));
}
END_TEST

START_TEST(a_full_table_costs_only_new_sentences)
{
	int first = fail(EBUSY, "first"), err = 0;

	for (int i = 0; i < ERROR_TEXTS_MAX; i++)
		err = fail(ERANGE, "number %d", i);
	ck_assert_int_eq(error_code(err), ERANGE);
	ck_assert_str_eq(error_text(err), strerror(ERANGE));
	ck_assert_int_eq(fail(EBUSY, "first"), first);
	ck_assert_str_eq(error_text(first), "first");
	ck_assert_int_eq(error_code(fail_memory()), ENOMEM);
	ck_assert_str_eq(error_text(fail_memory()), "out of memory");
}
END_TEST

UNIT_SUITE(error)
{
	tcase_add_test(tests, an_error_outlives_later_ones);
	tcase_add_test(tests, a_cause_keeps_its_code);
	tcase_add_test(tests, a_full_table_costs_only_new_sentences);
}
