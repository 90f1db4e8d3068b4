// SPDX-License-Identifier: GPL-2.0-only
#include <linux/miscdevice.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "attach.h"
#include "barrier.h"
#include "clocks.h"
#include "consumer.h"
#include "device.h"
#include "emit.h"
#include "fault.h"
#include "modules.h"
#include "ranges.h"
#include "stream.h"
#include "trace.h"

union request {
	struct textpoke_info info;
	struct textpoke_hook tap;
	struct textpoke_subscribe subscribe;
	struct textpoke_resume resume;
	struct textpoke_barrier barrier;
	struct textpoke_clocks clocks;
	struct textpoke_ranges ranges;
	struct textpoke_symbols symbols;
	struct textpoke_message message;
};

/* A file has no stream until it subscribes, and then keeps the one. */
static struct stream *stream_of(struct file *file)
{
	/* Pairs with the cmpxchg() in subscribe(). */
	return smp_load_acquire(&file->private_data);
}

static int subscribe(struct file *file, struct textpoke_subscribe *request)
{
	struct stream *stream = stream_create(request);
	int err;

	if (IS_ERR(stream))
		return PTR_ERR(stream);
	err = consumer_add();
	if (err)
		goto destroy;
	request->seq = stream_start(stream);
	if (!cmpxchg(&file->private_data, NULL, stream))
		return 0;

	err = -EALREADY;
	consumer_remove();
destroy:
	stream_destroy(stream);
	return err;
}

static int get_info(struct textpoke_info *info)
{
	info->abi = TEXTPOKE_ABI;
	info->revision = TEXTPOKE_REVISION;
	strscpy(info->version, TEXTPOKE_VERSION, sizeof(info->version));
	if (trace_is_consumer())
		info->flags |= TEXTPOKE_INFO_TRACE_EVENT;
	consumer_info(info);
	emit_info(info);
	return 0;
}

static int get_ranges(struct textpoke_ranges *request)
{
	struct textpoke_range *ranges;
	unsigned int room = request->count;
	int err = 0;

	if (request->reserved || room > TEXTPOKE_MAX_RANGES)
		return -EINVAL;
	ranges = kvcalloc(room, sizeof(*ranges), GFP_KERNEL | __GFP_NOWARN);
	if (!ranges)
		return -ENOMEM;
	request->count = ranges_list(ranges, room);
	if (copy_to_user(u64_to_user_ptr(request->ranges), ranges,
			 min(room, request->count) * sizeof(*ranges)))
		err = -EFAULT;
	kvfree(ranges);
	return err;
}

static int get_symbols(struct textpoke_symbols *request)
{
	ssize_t size;
	u8 *packed;

	if (request->reserved || request->size > TEXTPOKE_MAX_SYMBOLS)
		return -EINVAL;
	packed = kvmalloc(request->size, GFP_KERNEL | __GFP_NOWARN);
	if (!packed)
		return -ENOMEM;
	size = modules_copy_symbols(&request->text, packed, request->size);
	if (size > 0 && copy_to_user(u64_to_user_ptr(request->packed), packed, size))
		size = -EFAULT;
	kvfree(packed);
	if (size < 0)
		return size;
	request->size = size;
	return 0;
}

static int answer(struct file *file, unsigned int command, union request *request)
{
	switch (command) {
	case TEXTPOKE_IOC_INFO:
		return get_info(&request->info);
	case TEXTPOKE_IOC_HOOK:
		return taps_describe(&request->tap);
	case TEXTPOKE_IOC_SUBSCRIBE:
		return subscribe(file, &request->subscribe);
	case TEXTPOKE_IOC_RESUME:
		return stream_of(file) ? stream_resume(stream_of(file), &request->resume) : -EINVAL;
	case TEXTPOKE_IOC_BARRIER:
		consumer_check();
		return barrier_wait(&request->barrier);
	case TEXTPOKE_IOC_CLOCKS:
		clocks_read(&request->clocks);
		return 0;
	case TEXTPOKE_IOC_RANGES:
		return get_ranges(&request->ranges);
	case TEXTPOKE_IOC_SYMBOLS:
		return get_symbols(&request->symbols);
	case TEXTPOKE_IOC_POST:
		emit_message(&request->message);
		return 0;
	}
	return -ENOTTY;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	void __user *user = (void __user *)arg;
	size_t size = _IOC_SIZE(command);
	union request request;
	int err;

	if (_IOC_TYPE(command) != TEXTPOKE_IOC_MAGIC || size > sizeof(request))
		return -ENOTTY;
	memset(&request, 0, sizeof(request));
	if (_IOC_DIR(command) & _IOC_WRITE && copy_from_user(&request, user, size))
		return -EFAULT;
	err = answer(file, command, &request);
	if (!err && _IOC_DIR(command) & _IOC_READ && copy_to_user(user, &request, size))
		return -EFAULT;
	return err;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	return stream_of(file) ? stream_mmap(stream_of(file), vma) : -EINVAL;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	return stream_of(file) ? stream_poll(stream_of(file), file, table) : EPOLLERR;
}

static int device_open(struct inode *inode, struct file *file)
{
	/* Records hold kernel addresses and kernel code, as /proc/kcore does. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	file->private_data = NULL;
	return security_locked_down(LOCKDOWN_KCORE) ?: nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	if (file->private_data) {
		stream_destroy(file->private_data);
		consumer_remove();
	}
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "textpoke",
	.fops = &operations,
	.mode = 0600,
};

int device_create_node(void)
{
	return fault() ?: misc_register(&device);
}

void device_remove_node(void)
{
	misc_deregister(&device);
}
