#include "capture/snapshot.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/ranges.h"
#include "base/text.h"
#include "dump/arch/arch.h"

#define BATCH_PAGES 512
/* In a pagemap entry: in memory, or in swap. */
#define PAGE_EXISTS (UINT64_C(3) << 62)
/* What a core gives back of a full disk, for its report. */
#define ROOM_FOR_REPORTS (UINT64_C(2) << 20)

/* Pages that have been read, and where they belong in the core. */
struct piece {
	const uint8_t *bytes;
	uint64_t size, offset;
};

struct copier {
	struct arena *arena;
	const struct snapshot *snapshot;
	int tid;
	int memory, pagemap, core;
	uint64_t page;
	uint8_t *buffer;
	struct spare_memory spare;  /* what is left of it */
	LIST(struct piece) waiting; /* in spare memory. They come before all other pages of the core */
	struct new_file *file;
	Elf64_Phdr *table;
	size_t segment_count;
	uint64_t end_of_stacks, end;
	int write_failure; /* an errno */
	uint64_t failed_at;
};

static void put(struct copier *copier, const void *bytes, uint64_t size, uint64_t offset)
{
	for (uint64_t done = 0; done < size && !copier->write_failure;) {
		ssize_t count = pwrite(copier->core, (const char *)bytes + done, size - done, (off_t)(offset + done));

		if (count < 0) {
			copier->write_failure = errno;
			copier->failed_at = offset + done;
		} else {
			done += (uint64_t)count;
		}
	}
}

/* process_vm_readv() copies once where /proc/PID/mem copies twice. But it heeds PROT_NONE, and Yama refuses it to a
 * worker. */
static uint64_t read_pages(const struct copier *copier, int source, uint64_t position, struct iovec ours)
{
	struct iovec theirs = {(void *)position, ours.iov_len};

	if (source == copier->memory && process_vm_readv(copier->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)ours.iov_len)
		return ours.iov_len;

	ssize_t count = pread(source, ours.iov_base, ours.iov_len, (off_t)position);

	return count < 0 ? 0 : (uint64_t)count;
}

static void put_sparsely(struct copier *copier, const struct piece *piece)
{
	uint64_t start = 0;

	for (uint64_t at = 0; at < piece->size; at += copier->page) {
		const uint8_t *page = piece->bytes + at;

		if (!page[0] && !memcmp(page, page + 1, copier->page - 1)) {
			put(copier, piece->bytes + start, at - start, piece->offset + start);
			start = at + copier->page;
		}
	}
	if (start < piece->size)
		put(copier, piece->bytes + start, piece->size - start, piece->offset + start);
}

/* Copies up to a batch of pages, to spare memory while that lasts. Returns how many bytes could be read. */
static uint64_t copy_pages(struct copier *copier, int source, uint64_t position, uint64_t size, uint64_t offset)
{
	struct spare_memory *spare = &copier->spare;
	struct piece piece = {.bytes = copier->buffer, .offset = offset};

	if (size == 0)
		return 0;
	if (size > spare->size) {
		spare->size = 0;
		piece.size = read_pages(copier, source, position, (struct iovec){copier->buffer, size});
		put_sparsely(copier, &piece);
		return piece.size;
	}
	piece.bytes = spare->bytes;
	piece.size = read_pages(copier, source, position, (struct iovec){spare->bytes, size});
	spare->bytes += size;
	spare->size -= size;
	LIST_PUSH(copier->arena, &copier->waiting, piece);
	return piece.size;
}

/* Private memory that was never touched is zeros, and there may be gigabytes of it. */
static void copy_anonymous(struct copier *copier, const struct mapping *mapping, uint64_t offset)
{
	uint64_t page = copier->page, entries[BATCH_PAGES];

	for (uint64_t address = mapping->start; address < mapping->end && !copier->write_failure;
	     address += BATCH_PAGES * page) {
		uint64_t count = MIN(BATCH_PAGES, (mapping->end - address) / page);

		if (pread(copier->pagemap, entries, count * sizeof(*entries),
		          (off_t)(address / page * sizeof(*entries))) != (ssize_t)(count * sizeof(*entries)))
			memset(entries, 0xff, sizeof(entries));
		for (uint64_t first = 0; first < count;) {
			uint64_t end = first, from = address + first * page;

			while (end < count && entries[end] & PAGE_EXISTS)
				end++;

			uint64_t got = end > first ? copy_pages(copier, copier->memory, from, (end - first) * page,
			                                        offset + from - mapping->start)
			                           : 0;

			first += MAX(got / page, 1);
		}
	}
}

static int open_if_mapped(const char *path, const struct mapping *mapping, struct stat *file)
{
	if (stat(path, file) || !S_ISREG(file->st_mode) || file->st_ino != mapping->inode)
		return -1;
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* The regular file behind a shared mapping, or -1. The first path needs privileges. */
static int open_backing(struct copier *copier, const struct mapping *mapping, struct stat *file)
{
	struct arena *arena = copier->arena;

	if (!mapping->shared)
		return -1;

	int backing = open_if_mapped(arena_printf(arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, copier->tid,
	                                          mapping->start, mapping->end),
	                             mapping, file);

	if (backing >= 0)
		return backing;
	return open_if_mapped(arena_printf(arena, "/proc/%d/root%s", copier->tid, mapping->path), mapping, file);
}

/*
 * Another process may have written pages that this one never touched, so only the file knows its holes; reading one
 * would allocate it. Returns the size up to the first page that cannot be read, so that this is not taken for zeros.
 * hugetlbfs does not tell of its holes, but reads them as zeros without taking a page from the pool.
 */
static uint64_t copy_backed(struct copier *copier, const struct mapping *mapping, uint64_t size, uint64_t offset)
{
	struct stat file;
	int backing = open_backing(copier, mapping, &file);
	uint64_t done = 0;

	if (backing >= 0)
		size = MIN(size, roundup(MAX((uint64_t)file.st_size, mapping->offset) - mapping->offset, copier->page));
	while (done < size && !copier->write_failure) {
		off_t data = backing < 0 ? -1 : lseek(backing, (off_t)(mapping->offset + done), SEEK_DATA);

		if (data >= 0)
			done = MIN(size, ((uint64_t)data - mapping->offset) / copier->page * copier->page);
		else if (backing >= 0 && errno == ENXIO)
			done = size;

		uint64_t wanted = MIN(size - done, BATCH_PAGES * copier->page);
		uint64_t got;

		if (mapping->huge && backing >= 0)
			got = copy_pages(copier, backing, mapping->offset + done, wanted, offset + done);
		else
			got = copy_pages(copier, copier->memory, mapping->start + done, wanted, offset + done);
		done += got;
		if (got < wanted)
			break;
	}
	if (backing >= 0)
		close(backing);
	return done;
}

/* The queues of rxe and siw are the kernel's ordinary memory, which it keeps out of its own cores. Registers are `io`.
 */
static bool is_software_queue(const struct mapping *mapping)
{
	return !mapping->io && mapping->readable && text_starts_with(mapping->path, "/dev/infiniband/uverbs");
}

/* Returns how many of the mapping's bytes the core now holds. */
static uint64_t copy_mapping(struct copier *copier, const struct mapping *mapping, uint64_t offset)
{
	uint64_t size = mapping->end - mapping->start;
	char magic[SELFMAG];

	if (text_equal(mapping->path, "[vdso]") || is_software_queue(mapping))
		return copy_backed(copier, mapping, size, offset);
	if (mapping_filter_bit(mapping) & FULL_FILTER) {
		if (mapping->shared || (mapping->path[0] == '/' && !mapping->huge))
			return copy_backed(copier, mapping, size, offset);
		copy_anonymous(copier, mapping, offset);
		return size;
	}
	if (mapping->excluded || mapping->device)
		return 0;
	/* The first page of a binary has its build id. */
	if (mapping->inode && !mapping->offset && mapping->readable &&
	    pread(copier->memory, magic, SELFMAG, (off_t)mapping->start) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return copy_backed(copier, mapping, copier->page, offset);
	return 0;
}

static bool has_backing(struct copier *copier, const struct mapping *mapping)
{
	struct stat file;
	int backing = open_backing(copier, mapping, &file);

	if (backing < 0)
		return false;
	close(backing);
	return true;
}

/* Without the file, only the hugepages that this process has touched are known to exist. The rest are left out. */
static void split_by_presence(struct copier *copier, const struct mapping *mapping, struct mappings *parts)
{
	for (uint64_t address = mapping->start; address < mapping->end; address += mapping->page_size) {
		uint64_t entry = 0;
		bool is_absent = pread(copier->pagemap, &entry, sizeof(entry),
		                       (off_t)(address / copier->page * sizeof(entry))) < 0 ||
		                 !(entry & PAGE_EXISTS);

		if (address == mapping->start || parts->items[parts->count - 1].excluded != is_absent) {
			struct mapping part = *mapping;

			part.start = address;
			part.offset += address - mapping->start;
			part.excluded = is_absent;
			LIST_PUSH(copier->arena, parts, part);
		}
		parts->items[parts->count - 1].end = address + mapping->page_size;
	}
}

/* One for each segment of the core. */
static struct mappings parts_of(struct copier *copier, const struct mappings *mappings)
{
	struct mappings parts = {0};

	EACH (mapping, mappings) {
		if (mapping->huge && mapping->shared && !mapping->excluded && !has_backing(copier, mapping))
			split_by_presence(copier, mapping, &parts);
		else
			LIST_PUSH(copier->arena, &parts, *mapping);
	}
	return parts;
}

/* A count that does not fit the header goes into a section header, which follows the table. */
static void write_header(struct copier *copier, const Elf64_Phdr *table, size_t count)
{
	Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		.e_type = ET_CORE,
		.e_machine = HOST_MACHINE,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = (uint16_t)MIN(count, PN_XNUM),
	};

	if (header.e_phnum == PN_XNUM) {
		header.e_shoff = sizeof(header) + count * sizeof(*table);
		header.e_shentsize = sizeof(Elf64_Shdr);
		header.e_shnum = 1;
		put(copier, &(Elf64_Shdr){.sh_size = 1, .sh_info = (uint32_t)count}, sizeof(Elf64_Shdr),
		    header.e_shoff);
	}
	put(copier, &header, sizeof(header), 0);
	put(copier, table, count * sizeof(*table), sizeof(header));
}

/* Copies the mapping to `offset`, unless it is in the core already, and returns the offset for the next. */
static uint64_t place(struct copier *copier, const struct mapping *mapping, Elf64_Phdr *segment, uint64_t offset)
{
	if (segment->p_type == PT_LOAD)
		return offset;
	*segment = (Elf64_Phdr){
		.p_type = PT_LOAD,
		.p_flags = (mapping->readable ? PF_R : 0U) | (mapping->writable ? PF_W : 0U) |
	                   (mapping->executable ? PF_X : 0U),
		.p_offset = offset,
		.p_vaddr = mapping->start,
		.p_filesz = copy_mapping(copier, mapping, offset),
		.p_memsz = mapping->end - mapping->start,
		.p_align = copier->page,
	};
	/* The rest was meant to be there, which is how readers know a core that was cut off. */
	if (copier->write_failure && mapping_filter_bit(mapping) & FULL_FILTER)
		segment->p_filesz = segment->p_memsz;
	return offset + segment->p_filesz;
}

static uint64_t place_stacks(struct copier *copier, const struct mappings *parts, Elf64_Phdr *loads, uint64_t offset)
{
	EACH (pointer, &copier->snapshot->stack_pointers) {
		const struct mapping *stack = RANGES_FIND(parts, *pointer);

		if (stack)
			offset = place(copier, stack, &loads[stack - parts->items], offset);
	}
	return offset;
}

enum turn {
	TURN_BINARIES, /* their build ids and globals, without which no stack can be read */
	TURN_PRIVATE,
	TURN_SHARED,
	TURN_HUGE,
	TURN_COUNT
};

static enum turn turn_of(const struct mapping *mapping)
{
	if (mapping->huge)
		return TURN_HUGE;
	if (mapping->shared)
		return TURN_SHARED;
	return mapping->inode ? TURN_BINARIES : TURN_PRIVATE;
}

static uint64_t place_rest(struct copier *copier, const struct mappings *parts, Elf64_Phdr *loads, uint64_t offset)
{
	for (enum turn turn = 0; turn < TURN_COUNT; turn++)
		EACH (part, parts)
			if (turn_of(part) == turn)
				offset = place(copier, part, &loads[part - parts->items], offset);
	return offset;
}

static void copy_all(struct copier *copier, const struct mappings *parts, const char *notes, size_t notes_size)
{
	size_t count = parts->count + 1;
	Elf64_Phdr *table = arena_array(copier->arena, count, sizeof(*table));
	uint64_t offset = sizeof(Elf64_Ehdr) + count * sizeof(*table) + sizeof(Elf64_Shdr);

	copier->table = table;
	copier->segment_count = count;
	table[0] = (Elf64_Phdr){.p_type = PT_NOTE, .p_offset = offset, .p_filesz = notes_size, .p_align = 4};
	/* Now, so that it has its room on the disk. */
	write_header(copier, table, count);
	put(copier, notes, notes_size, offset);
	copier->end_of_stacks = place_stacks(copier, parts, table + 1, roundup(offset + notes_size, copier->page));
	copier->end = place_rest(copier, parts, table + 1, copier->end_of_stacks);
}

/* On a full disk they take the room of what was written before them, since they matter more. */
static void write_waiting_pages(struct copier *copier)
{
	if (copier->waiting.count == 0)
		return;

	const struct piece *last = &copier->waiting.items[copier->waiting.count - 1];
	int later_failure = copier->write_failure;

	if (later_failure) {
		copier->failed_at = last->offset + last->size;
		if (ftruncate(copier->core, (off_t)copier->failed_at) && errno != EFBIG)
			return;
		copier->write_failure = 0;
	}
	EACH (piece, &copier->waiting)
		put_sparsely(copier, piece);
	if (!copier->write_failure)
		copier->write_failure = later_failure;
}

/* Ends a core that met a full disk or a limit after its stacks. */
static void accept_cut(struct copier *copier)
{
	copier->end = copier->failed_at;
	if (copier->write_failure != EFBIG)
		copier->end = MAX(copier->failed_at, copier->end_of_stacks + ROOM_FOR_REPORTS) - ROOM_FOR_REPORTS;
	copier->write_failure = 0;
}

static bool cannot_read(const struct stopped_process *process, struct error *error)
{
	return error_set(error, "a program that is not dumpable can be read by root only",
	                 "cannot read the memory of process %d: %s", process->pid, strerror(errno));
}

struct snapshot *snapshot_begin(struct arena *arena, const struct stopped_process *process, struct error *error)
{
	struct snapshot *snapshot = ARENA_NEW(arena, struct snapshot);
	int tid = process->threads.items[0];

	snapshot->process = process;
	snapshot->pagemap = open_in_arena(arena, arena_printf(arena, "/proc/%d/pagemap", tid), O_RDONLY);
	snapshot->memory = open_in_arena(arena, arena_printf(arena, "/proc/%d/mem", tid), O_RDONLY);
	if (snapshot->memory < 0) {
		cannot_read(process, error);
		return NULL;
	}
	return snapshot_read_threads(arena, snapshot, error) ? snapshot : NULL;
}

struct copier *snapshot_copy(struct arena *arena, const struct snapshot *snapshot, json_t *facts, struct new_file *file,
                             struct spare_memory spare, struct error *error)
{
	struct copier *copier = ARENA_NEW(arena, struct copier);
	struct mappings mappings;
	size_t size;

	*copier = (struct copier){.arena = arena,
	                          .snapshot = snapshot,
	                          .tid = snapshot->process->threads.items[0],
	                          .memory = snapshot->memory,
	                          .pagemap = snapshot->pagemap,
	                          .core = file->descriptor,
	                          .page = (uint64_t)getpagesize(),
	                          .spare = spare,
	                          .file = file};
	if (!proc_mappings(arena, copier->tid, &mappings)) {
		cannot_read(snapshot->process, error);
		return NULL;
	}

	const char *notes = snapshot_notes(arena, snapshot, facts, &mappings, &size);
	struct mappings parts = parts_of(copier, &mappings);

	if (!notes) {
		new_file_failed(file, error);
		return NULL;
	}
	copier->buffer = arena_array(arena, BATCH_PAGES, copier->page);
	copy_all(copier, &parts, notes, size);
	/* Memory that has gone reads as empty, where a bad address gives an error. */
	if (pread(copier->memory, copier->buffer, 1, 0))
		return copier;
	error_set(error, "give it longer before anything kills it",
	          "process %d was killed while its core was being written", snapshot->process->pid);
	return NULL;
}

bool snapshot_finish(struct copier *copier, struct error *error)
{
	write_waiting_pages(copier);
	if (copier->write_failure && copier->failed_at >= copier->end_of_stacks)
		accept_cut(copier);
	if (!copier->write_failure && ftruncate(copier->core, (off_t)copier->end) && errno != EFBIG)
		copier->write_failure = errno;
	write_header(copier, copier->table, copier->segment_count);
	errno = copier->write_failure;
	return !copier->write_failure || new_file_failed(copier->file, error);
}

bool snapshot_write(const struct snapshot *snapshot, json_t *facts, struct new_file *file, struct error *error)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct copier *copier = snapshot_copy(arena, snapshot, facts, file, (struct spare_memory){0}, error);

	return copier && snapshot_finish(copier, error);
}
