#include "capture/snapshot.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#else
#define HOST_MACHINE EM_NONE
#endif

#define BATCH_PAGES 512
/* In a pagemap entry: in memory, or in swap. */
#define PAGE_EXISTS (UINT64_C(3) << 62)

struct copier {
	struct arena *arena;
	int tid;
	int memory, pagemap, core;
	uint64_t page;
	uint8_t *buffer;
	int write_failure; /* an errno */
};

static void put(struct copier *copier, const void *bytes, uint64_t size, uint64_t offset)
{
	for (uint64_t done = 0; done < size && !copier->write_failure;) {
		ssize_t count = pwrite(copier->core, (const char *)bytes + done, size - done, (off_t)(offset + done));

		if (count < 0)
			copier->write_failure = errno;
		else
			done += (uint64_t)count;
	}
}

/* Copies up to a batch of pages. Returns how many bytes could be read. */
static uint64_t copy_pages(struct copier *copier, uint64_t address, uint64_t size, uint64_t offset)
{
	ssize_t count = pread(copier->memory, copier->buffer, size, (off_t)address);
	uint64_t got = count < 0 ? 0 : (uint64_t)count, start = 0;

	for (uint64_t at = 0; at < got; at += copier->page) {
		const uint8_t *page = copier->buffer + at;

		if (!page[0] && !memcmp(page, page + 1, copier->page - 1)) {
			put(copier, copier->buffer + start, at - start, offset + start);
			start = at + copier->page;
		}
	}
	if (start < got)
		put(copier, copier->buffer + start, got - start, offset + start);
	return got;
}

/* Private memory that was never touched is zeros, and there may be gigabytes of it. */
static void copy_anonymous(struct copier *copier, const struct mapping *mapping, uint64_t offset)
{
	uint64_t page = copier->page, entries[BATCH_PAGES];

	for (uint64_t address = mapping->start; address < mapping->end; address += BATCH_PAGES * page) {
		uint64_t count = MIN(BATCH_PAGES, (mapping->end - address) / page);

		if (pread(copier->pagemap, entries, count * sizeof(*entries),
		          (off_t)(address / page * sizeof(*entries))) != (ssize_t)(count * sizeof(*entries)))
			memset(entries, 0xff, sizeof(entries));
		for (uint64_t first = 0; first < count;) {
			uint64_t end = first, from = address + first * page;

			while (end < count && entries[end] & PAGE_EXISTS)
				end++;

			uint64_t got = end > first ? copy_pages(copier, from, (end - first) * page,
			                                        offset + from - mapping->start)
			                           : 0;

			first += MAX(got / page, 1);
		}
	}
}

/* The regular file behind a shared mapping, or -1. The first path needs privileges. */
static int open_backing(struct copier *copier, const struct mapping *mapping, struct stat *file)
{
	const char *paths[] = {arena_printf(copier->arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, copier->tid,
	                                    mapping->start, mapping->end),
	                       arena_printf(copier->arena, "/proc/%d/root%s", copier->tid, mapping->path)};

	for (size_t i = 0; mapping->shared && i < ARRAY_COUNT(paths); i++)
		if (!stat(paths[i], file) && S_ISREG(file->st_mode) && file->st_ino == mapping->inode)
			return open(paths[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return -1;
}

/*
 * Another process may have written pages that this one never touched, so only the file knows its holes; reading one
 * would allocate it. Returns the size up to the first page that cannot be read, so that this is not taken for zeros.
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
		uint64_t got = copy_pages(copier, mapping->start + done, wanted, offset + done);

		done += got;
		if (got < wanted)
			break;
	}
	if (backing >= 0)
		close(backing);
	return done;
}

/* Returns how many of the mapping's bytes the core now holds. */
static uint64_t copy_mapping(struct copier *copier, const struct mapping *mapping, uint64_t offset)
{
	uint64_t size = mapping->end - mapping->start;
	char magic[SELFMAG];

	if (text_equal(mapping->path, "[vdso]"))
		return copy_backed(copier, mapping, size, offset);
	if (mapping_filter_bit(mapping) & FULL_FILTER) {
		if (mapping->shared || mapping->path[0] == '/')
			return copy_backed(copier, mapping, size, offset);
		copy_anonymous(copier, mapping, offset);
		return size;
	}
	/* The first page of a binary has its build id. */
	if (!mapping->excluded && mapping->inode && !mapping->offset && mapping->readable &&
	    pread(copier->memory, magic, SELFMAG, (off_t)mapping->start) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
		return copy_backed(copier, mapping, copier->page, offset);
	return 0;
}

/* A count that does not fit the header goes into a section header, at `end`. */
static void write_header(struct copier *copier, size_t segment_count, uint64_t end)
{
	Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
		.e_type = ET_CORE,
		.e_machine = HOST_MACHINE,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = (uint16_t)MIN(segment_count, PN_XNUM),
	};

	if (header.e_phnum == PN_XNUM) {
		header.e_shoff = end;
		header.e_shentsize = sizeof(Elf64_Shdr);
		header.e_shnum = 1;
		put(copier, &(Elf64_Shdr){.sh_size = 1, .sh_info = (uint32_t)segment_count}, sizeof(Elf64_Shdr), end);
	}
	put(copier, &header, sizeof(header), 0);
}

static void write_core(struct copier *copier, const struct mappings *mappings, const char *notes, size_t notes_size)
{
	size_t count = mappings->count + 1;
	Elf64_Phdr *table = arena_array(copier->arena, count, sizeof(*table)), *segment = table;
	uint64_t offset = sizeof(Elf64_Ehdr) + count * sizeof(*table);

	*segment++ = (Elf64_Phdr){.p_type = PT_NOTE, .p_offset = offset, .p_filesz = notes_size, .p_align = 4};
	put(copier, notes, notes_size, offset);
	offset = roundup(offset + notes_size, copier->page);
	EACH (mapping, mappings) {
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
		offset += segment++->p_filesz;
	}
	if (!copier->write_failure && ftruncate(copier->core, (off_t)offset))
		copier->write_failure = errno;
	put(copier, table, count * sizeof(*table), sizeof(Elf64_Ehdr));
	write_header(copier, count, offset);
}

static bool write_process(struct copier *copier, const struct stopped_process *process, struct new_file *file,
                          struct error *error)
{
	struct mappings mappings;
	size_t size;

	if (copier->memory < 0 || !proc_mappings(copier->arena, copier->tid, &mappings))
		return error_set(error, "a program that is not dumpable can be read by root only",
		                 "cannot read the memory of process %d: %s", process->pid, strerror(errno));

	const char *notes = snapshot_notes(copier->arena, process, &mappings, &size, error);

	if (!notes)
		return false;
	write_core(copier, &mappings, notes, size);
	/* Memory that has gone reads as empty, where a bad address gives an error. */
	if (!pread(copier->memory, copier->buffer, 1, 0))
		return error_set(error, "give it longer before anything kills it",
		                 "process %d was killed while its core was being written", process->pid);
	errno = copier->write_failure;
	return !copier->write_failure || new_file_failed(file, error);
}

bool snapshot_write(const struct stopped_process *process, struct new_file *file, struct error *error)
{
	SCOPED_ARENA struct arena *arena = arena_create();
	struct copier copier = {.arena = arena,
	                        .tid = process->threads.items[0],
	                        .core = file->descriptor,
	                        .page = (uint64_t)getpagesize()};

	copier.buffer = arena_array(arena, BATCH_PAGES, copier.page);
	copier.pagemap = open(arena_printf(arena, "/proc/%d/pagemap", copier.tid), O_RDONLY | O_CLOEXEC);
	copier.memory = open(arena_printf(arena, "/proc/%d/mem", copier.tid), O_RDONLY | O_CLOEXEC);

	bool written = write_process(&copier, process, file, error);

	if (copier.pagemap >= 0)
		close(copier.pagemap);
	if (copier.memory >= 0)
		close(copier.memory);
	return written;
}
