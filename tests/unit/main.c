// SPDX-License-Identifier: GPL-2.0-only
/* Run from the top of the source tree.  CK_RUN_SUITE=NAME picks one suite. */
#include <err.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"

#define TIMEOUT 120 /* seconds; only to end a hang */

static SRunner *runner;
static char top[PATH_MAX], scratch[PATH_MAX];

static void enter_new_directory(void)
{
	char name[] = "XXXXXX";

	if (chdir(scratch) || !mkdtemp(name) || chdir(name))
		err(EXIT_FAILURE, "%s", scratch);
}

void unit_register(const char *name, void (*add_tests)(TCase *tests))
{
	Suite *suite = suite_create(name);
	TCase *tests = tcase_create(name);

	tcase_set_timeout(tests, TIMEOUT);
	tcase_add_checked_fixture(tests, enter_new_directory, NULL);
	add_tests(tests);
	suite_add_tcase(suite, tests);
	if (runner)
		srunner_add_suite(runner, suite);
	else
		runner = srunner_create(suite);
}

const char *source_path(const char *name)
{
	static char path[2 * PATH_MAX];

	/* Suites register before main() runs, when the top is still the working directory. */
	snprintf(path, sizeof(path), "%s/%s", *top ? top : ".", name);
	return path;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	return remove(path);
}

int main(void)
{
	bool passed;

	snprintf(scratch, sizeof(scratch), "%s/textpoke-unit.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!getcwd(top, sizeof(top)) || !mkdtemp(scratch))
		err(EXIT_FAILURE, "%s", scratch);
	srunner_run_all(runner, CK_ENV);
	passed = srunner_ntests_run(runner) && !srunner_ntests_failed(runner);
	srunner_free(runner);
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
