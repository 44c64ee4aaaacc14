// SPDX-License-Identifier: MIT
/*
 * ARMv7: lets user mode reach the PMU's registers, or turns on the cycle
 * counter's /64 divider, on the CPUs listed. Unloading puts both bits back.
 * For tests it can also zero the counters once, as hand-written PMU code does.
 *
 *	insmod pmu_access.ko user_access=0-3
 *	insmod pmu_access.ko divider=1
 *	insmod pmu_access.ko reset=1
 */
#include <linux/cpu.h>
#include <linux/module.h>
#include <linux/smp.h>

#define PMUSERENR_EN BIT(0)
#define PMCR_P BIT(1)
#define PMCR_C BIT(2)
#define PMCR_D BIT(3)

static char *user_access = "";
module_param(user_access, charp, 0444);
MODULE_PARM_DESC(user_access, "CPUs on which any program may read and write the PMU, like 0,2-3");

static char *divider = "";
module_param(divider, charp, 0444);
MODULE_PARM_DESC(divider, "CPUs on which the cycle counter ticks once in 64 cycles, like 0,2-3");

static char *reset = "";
module_param(reset, charp, 0444);
MODULE_PARM_DESC(reset, "CPUs on which to zero every counter, which corrupts perf's counts");

static struct cpumask reset_cpus;

/* The CPUs asked for; once loaded, only those on which the bit was clear. */
static struct cpumask access_cpus, divider_cpus;

static void set_user_access(void *on)
{
	u32 value;

	asm volatile("mrc p15, 0, %0, c9, c14, 0" : "=r"(value));
	if (on && (value & PMUSERENR_EN))
		cpumask_clear_cpu(smp_processor_id(), &access_cpus);
	value = on ? value | PMUSERENR_EN : value & ~PMUSERENR_EN;
	asm volatile("mcr p15, 0, %0, c9, c14, 0; isb" : : "r"(value));
}

static void set_divider(void *on)
{
	u32 value;

	/* The two bits that reset the counters read as zero, so writing this back is harmless. */
	asm volatile("mrc p15, 0, %0, c9, c12, 0" : "=r"(value));
	if (on && (value & PMCR_D))
		cpumask_clear_cpu(smp_processor_id(), &divider_cpus);
	value = on ? value | PMCR_D : value & ~PMCR_D;
	asm volatile("mcr p15, 0, %0, c9, c12, 0; isb" : : "r"(value));
}

static void reset_counters(void *unused)
{
	u32 value;

	asm volatile("mrc p15, 0, %0, c9, c12, 0" : "=r"(value));
	asm volatile("mcr p15, 0, %0, c9, c12, 0; isb" : : "r"(value | PMCR_P | PMCR_C));
}

static void set_all(bool on)
{
	int cpu;

	for_each_cpu(cpu, &access_cpus)
		smp_call_function_single(cpu, set_user_access, (void *)on, true);
	for_each_cpu(cpu, &divider_cpus)
		smp_call_function_single(cpu, set_divider, (void *)on, true);
}

static bool __init parse_cpus(const char *list, struct cpumask *cpus)
{
	if (!cpulist_parse(list, cpus) && cpumask_subset(cpus, cpu_online_mask))
		return true;
	pr_err("pmu_access: '%s' is not a list of online CPUs\n", list);
	return false;
}

static int __init pmu_access_init(void)
{
	if (!parse_cpus(user_access, &access_cpus) || !parse_cpus(divider, &divider_cpus) ||
	    !parse_cpus(reset, &reset_cpus))
		return -EINVAL;
	set_all(true);
	on_each_cpu_mask(&reset_cpus, reset_counters, NULL, true);
	return 0;
}

static void __exit pmu_access_exit(void)
{
	set_all(false);
}

module_init(pmu_access_init);
module_exit(pmu_access_exit);
MODULE_DESCRIPTION("User access to the ARMv7 PMU, and its cycle divider");
MODULE_LICENSE("Dual MIT/GPL");
