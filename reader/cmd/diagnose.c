// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <libkmod.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/klog.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cmd/diagnose.h"

#define SYSFS_MODULE "/sys/module/textpoke"
#define LOCKDOWN     "/sys/kernel/security/lockdown"

/* The kernel fixes the inode numbers of its first namespaces. */
#define INITIAL_PID_NAMESPACE  0xeffffffc
#define INITIAL_USER_NAMESPACE 0xeffffffd

#define SYSLOG_ACTION_READ_ALL 3

/* With no option, it is the release itself that is needed. */
static const struct need {
	const char *option, *other, *arch, *since;
} needs[] = {
#define OLDEST(release, arch) { NULL, NULL, arch, release },
#define NEEDS(...)	      { __VA_ARGS__ },
#include "../module/compat/needs.def"
};

struct diagnosis *diagnosis_add(struct diagnoses *found, const char *name, const char *format, ...)
{
	struct diagnosis *diagnosis = &found->items[MIN(found->count, DIAGNOSES_MAX - 1)];
	va_list args;

	found->count = diagnosis - found->items + 1;
	*diagnosis = (struct diagnosis){ .name = name, .severity = SEVERITY_PROBLEM };
	va_start(args, format);
	vsnprintf(diagnosis->cause, sizeof(diagnosis->cause), format, args);
	va_end(args);
	return diagnosis;
}

void diagnosis_mend(struct diagnosis *diagnosis, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(diagnosis->mend, sizeof(diagnosis->mend), format, args);
	va_end(args);
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

/* Valid until the next call; empty if the file cannot be read. */
static const char *first_line(const char *path)
{
	static char line[128];
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, sizeof(line), file))
		line[0] = '\0';
	if (file)
		fclose(file);
	line[strcspn(line, "\n")] = '\0';
	return line;
}

static bool holds(const char *path, const char *value)
{
	return !strcmp(first_line(path), value);
}

static bool capable(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool in_namespace(const char *path, ino_t initial)
{
	struct stat st;

	return !stat(path, &st) && st.st_ino != initial;
}

static bool in_container(void)
{
	return exists("/run/systemd/container") || exists("/run/.containerenv") ||
	       exists("/.dockerenv") || in_namespace("/proc/self/ns/pid", INITIAL_PID_NAMESPACE) ||
	       in_namespace("/proc/self/ns/user", INITIAL_USER_NAMESPACE);
}

bool module_is_loaded(void)
{
	return exists(SYSFS_MODULE);
}

static bool module_is_installed(void)
{
	struct kmod_ctx *kmod = kmod_new(NULL, NULL);
	struct kmod_module *module = NULL;
	bool installed = kmod && !kmod_module_new_from_name(kmod, "textpoke", &module) &&
			 kmod_module_get_path(module) && exists(kmod_module_get_path(module));

	kmod_module_unref(module);
	kmod_unref(kmod);
	return installed;
}

static bool config_has(FILE *config, const char *option)
{
	char line[128], wanted[128];

	snprintf(wanted, sizeof(wanted), "CONFIG_%s=y\n", option);
	if (!config || fseek(config, 0, SEEK_SET))
		return false;
	while (fgets(line, sizeof(line), config))
		if (!strcmp(line, wanted))
			return true;
	return false;
}

/* @config is NULL if there is none to be found. */
static bool check_need(struct diagnoses *found, const struct need *need, FILE *config,
		       const char *release)
{
	bool since = strverscmp(release, need->since) >= 0;

	if (*need->arch && !config_has(config, need->arch))
		return false;
	if (!need->option && !since)
		diagnosis_mend(
			diagnosis_add(found, "kernel_version", "kernel %s is too old", release),
			"boot Linux %s or later", need->since);
	else if (need->option && since && config && !config_has(config, need->option) &&
		 !config_has(config, need->other))
		diagnosis_mend(diagnosis_add(found, "kernel_option", "kernel %s lacks CONFIG_%s",
					     release, need->option),
			       "boot a kernel built with CONFIG_%s=y, as Debian's are",
			       need->option);
	else
		return false;
	return true;
}

static bool check_kernel(struct diagnoses *found, const char *release)
{
	char path[PATH_MAX];
	bool unmet = false;
	FILE *config;

	snprintf(path, sizeof(path), "/boot/config-%s", release);
	if (!exists(path))
		snprintf(path, sizeof(path), "/lib/modules/%s/build/.config", release);
	config = fopen(path, "re");
	for (size_t i = 0; !unmet && i < ARRAY_SIZE(needs); i++)
		unmet = check_need(found, &needs[i], config, release);
	if (config)
		fclose(config);
	return unmet;
}

static void explain_no_build(struct diagnoses *found, const char *release)
{
	const char *build = exists("/var/lib/dkms/textpoke") ?
				    "dkms autoinstall" :
				    "install textpoke-dkms, or run 'make install' in the source";
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/lib/modules/%s/build/Makefile", release);
	if (exists(path))
		diagnosis_mend(diagnosis_add(found, "no_build",
					     "the module has not been built for kernel %s",
					     release),
			       "%s", build);
	else
		diagnosis_mend(
			diagnosis_add(found, "no_headers",
				      "there are no headers to build the module for kernel %s",
				      release),
			"apt install linux-headers-%s\n%s", release, build);
}

static void explain_signature(struct diagnoses *found)
{
	const char *key = "/var/lib/shim-signed/mok/MOK.der"; /* Ubuntu's DKMS */

	if (!exists(key))
		key = "/var/lib/dkms/mok.pub";
	diagnosis_mend(
		diagnosis_add(
			found, "signature",
			"the kernel rejected the module's signature: under Secure Boot or lockdown it loads only what a trusted key has signed"),
		"%smokutil --import %s\nreboot, choose 'Enroll MOK', and give the password that you set",
		exists(key) ?
			"" :
			"install DKMS 3 and openssl, which sign modules, and reinstall textpoke\n",
		key);
}

static bool ftrace_is_dead(void)
{
	int fd = open("/proc/sys/kernel/ftrace_enabled", O_RDONLY | O_CLOEXEC);
	bool dead;
	char value;

	if (fd < 0)
		return false;
	dead = read(fd, &value, 1) < 0 && errno == ENODEV;
	close(fd);
	return dead;
}

static void check_ftrace(struct diagnoses *found, bool in_use)
{
	if (ftrace_is_dead())
		diagnosis_mend(
			diagnosis_add(
				found, "ftrace_dead",
				"ftrace has shut itself off, as it does when it finds code corrupt, so changes may go unseen%s",
				in_use ?
					"; it may still call the module, which cannot be unloaded" :
					""),
			"see 'dmesg | grep -A 5 \"ftrace bug\"' for what it found\nreboot");
}

static void explain_not_loaded(struct diagnoses *found, int err)
{
	struct utsname kernel;

	uname(&kernel);
	if (check_kernel(found, kernel.release))
		return;
	if (!module_is_installed())
		explain_no_build(found, kernel.release);
	else if (holds("/proc/sys/kernel/modules_disabled", "1"))
		diagnosis_mend(diagnosis_add(found, "modules_disabled",
					     "kernel.modules_disabled=1 forbids loading it"),
			       "systemctl enable textpoke, which loads it early, and reboot");
	else if (err == EKEYREJECTED || err == ENOKEY ||
		 (err == EPERM && capable(CAP_SYS_MODULE) &&
		  !strstr(first_line(LOCKDOWN), "[none]")))
		explain_signature(found);
}

static void check_version(struct diagnoses *found, int device)
{
	const char *version = first_line(SYSFS_MODULE "/version");
	bool other_abi = error_code(device) == EPROTO;
	struct diagnosis *diagnosis;

	if (!other_abi && (!version[0] || !strcmp(version, TEXTPOKE_VERSION)))
		return;
	diagnosis = diagnosis_add(found, "version",
				  "the loaded module is version %s and this reader %s%s", version,
				  TEXTPOKE_VERSION, other_abi ? ", and their ABIs differ" : "");
	diagnosis->severity = other_abi ? SEVERITY_PROBLEM : SEVERITY_WARNING;
	diagnosis_mend(diagnosis,
		       "install both from one release, then load the new module:\n" RELOAD_STEPS);
}

/* Valid until the next call; empty if the module has logged nothing of late. */
static const char *last_words(void)
{
	static char log[4096];
	int len = klogctl(SYSLOG_ACTION_READ_ALL, log, sizeof(log) - 1);
	char *last = NULL;

	log[MAX(len, 0)] = '\0';
	for (char *line = log; (line = strstr(line, "textpoke: ")); line++)
		last = line;
	return last ? strsep(&last, "\n") : "";
}

static void explain_otherwise(struct diagnoses *found, int err)
{
	const char *words = last_words();

	if (module_is_loaded())
		diagnosis_mend(
			diagnosis_add(found, "module", "cannot open %s: %s", DEVICE_PATH,
				      strerror(err)),
			"mount devtmpfs on /dev, and let no security policy deny the device");
	else if (err == error_code(DEVICE_NOT_TRIED))
		diagnosis_mend(
			diagnosis_add(found, "module", "the module is installed, but not loaded"),
			"modprobe textpoke");
	else
		diagnosis_mend(
			diagnosis_add(found, "module", "the module does not load: %s%s%s",
				      strerror(err), words[0] ? "; the kernel log says " : "",
				      words),
			"rebuild it for this kernel, or upgrade textpoke; 'dmesg | tail' has more");
}

/* Returns whether it is locked down, which also closes /proc/kcore. */
static bool check_lockdown(struct diagnoses *found, int device)
{
	const char *modes = first_line(LOCKDOWN);
	/* Without securityfs, the only sign is that the device refuses an administrator. */
	bool locked = modes[0] ? !!strstr(modes, "[confidentiality]") :
				 error_code(device) == EPERM && module_is_loaded();

	if (locked)
		diagnosis_mend(
			diagnosis_add(
				found, "lockdown",
				"the kernel is in confidentiality lockdown, which hides its code and addresses even from root"),
			"reboot with lockdown=integrity on the kernel's command line");
	return locked;
}

static void check_kcore(struct diagnoses *found)
{
	struct stat st;

	if (stat("/proc/kcore", &st) || !S_ISREG(st.st_mode))
		diagnosis_mend(
			diagnosis_add(
				found, "no_kcore",
				"/proc/kcore, from which the code is read, is missing or masked"),
			"run where all of /proc is mounted, on a kernel with CONFIG_PROC_KCORE=y");
	else if (!capable(CAP_SYS_RAWIO) || !capable(CAP_SYSLOG))
		diagnosis_mend(
			diagnosis_add(
				found, "privilege",
				"reading the code and its symbols takes CAP_SYS_RAWIO and CAP_SYSLOG"),
			"run as root, with those capabilities");
}

static void check_sysctls(struct diagnoses *found)
{
	if (holds("/proc/sys/kernel/kptr_restrict", "2"))
		diagnosis_mend(
			diagnosis_add(
				found, "kptr_restrict",
				"kernel.kptr_restrict=2 hides the addresses of symbols even from root"),
			"sysctl kernel.kptr_restrict=1");
	if (holds("/proc/sys/kernel/ftrace_enabled", "0"))
		diagnosis_mend(diagnosis_add(found, "ftrace_disabled",
					     "kernel.ftrace_enabled=0 stops the module's taps"),
			       "sysctl kernel.ftrace_enabled=1");
}

/* The module remembers its last failure, whose cause may be gone; only trying tells. */
static bool can_attach(int device)
{
	struct textpoke_subscribe subscribe = { .buffer_size = TEXTPOKE_BUFFER_MIN };

	return !ioctl(device, TEXTPOKE_IOC_SUBSCRIBE, &subscribe);
}

static void check_taps(struct diagnoses *found, int device, const struct textpoke_info *info)
{
	if (info->flags & TEXTPOKE_INFO_STUCK)
		diagnosis_mend(
			diagnosis_add(
				found, "stuck",
				"the kernel failed to remove a tap, so the module can neither record nor be unloaded"),
			"reboot, and report this with 'uname -r' and 'dmesg'");
	else if (info->flags & TEXTPOKE_INFO_BLIND)
		diagnosis_mend(diagnosis_add(found, "disarmed",
					     "kprobes are switched off, and some taps with them"),
			       "echo 1 >/sys/kernel/debug/kprobes/enabled");
	else if (info->bad_hook[0] && !(info->flags & TEXTPOKE_INFO_ATTACHED) &&
		 !can_attach(device))
		diagnosis_mend(
			diagnosis_add(found, "hook",
				      "the module cannot tap %.*s in this kernel: %m",
				      (int)sizeof(info->bad_hook), info->bad_hook),
			"upgrade textpoke, or report this with 'uname -r' and 'dmesg | grep textpoke'");
}

bool has_diagnosis(const struct diagnoses *found, enum severity severity)
{
	for (size_t i = 0; i < found->count; i++)
		if (found->items[i].severity == severity)
			return true;
	return false;
}

void diagnose(struct diagnoses *found, int device, const struct textpoke_info *info)
{
	bool locked;

	found->count = 0;
	if (device < 0 && in_container()) {
		diagnosis_mend(
			diagnosis_add(
				found, "container",
				"this is a container, and the kernel and its modules belong to the host"),
			"run textpoke on the host; or load the module there, and give the container\n"
			"%s, /proc/kcore, CAP_SYS_ADMIN, CAP_SYS_RAWIO and CAP_SYSLOG",
			DEVICE_PATH);
		return;
	}
	if (device < 0 && !capable(CAP_SYS_ADMIN)) {
		diagnosis_mend(diagnosis_add(found, "privilege",
					     "only root may see the kernel's code (CAP_SYS_ADMIN)"),
			       "sudo textpoke status");
		return;
	}

	locked = check_lockdown(found, device);
	check_ftrace(found,
		     device >= 0 && info->flags & (TEXTPOKE_INFO_ATTACHED | TEXTPOKE_INFO_STUCK));
	if (module_is_loaded())
		check_version(found, device);
	else
		explain_not_loaded(found, error_code(device));
	if (device < 0 && works_despite(found))
		explain_otherwise(found, error_code(device));
	if (!locked)
		check_kcore(found);
	check_sysctls(found);
	if (device >= 0 && works_despite(found))
		check_taps(found, device, info);
}
