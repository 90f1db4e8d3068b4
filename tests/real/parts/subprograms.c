// SPDX-License-Identifier: GPL-2.0-only
/* An XDP program that spends as long in each of its two subprograms as in itself. */

#define ROUNDS	 1000
#define XDP_PASS 2

static inline __attribute__((always_inline)) int spin(int step)
{
	volatile int sum = 0;

	for (int i = 0; i < ROUNDS; i++)
		sum += step;
	return sum;
}

static __attribute__((noinline)) int spin_static(void)
{
	return spin(1);
}

__attribute__((noinline)) int spin_global(int step)
{
	return spin(step);
}

__attribute__((section("xdp"))) int spin_main(void)
{
	return spin(2) + spin_static() + spin_global(3) ? XDP_PASS : 0;
}
