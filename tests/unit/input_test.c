/* The limits of unpacking, and the parsers on buffers. tests/cli/inputs.sh has what the real packing tools make. */
#include <criterion/criterion.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "dump/core_file.h"
#include "dump/input/apport.h"
#include "dump/input/limits.h"
#include "dump/input/manifest.h"
#include "dump/input/unpack.h"

#define BLOCK 512

static struct arena *arena;
static struct input input;
static struct error error;

static void begin(void)
{
	arena = arena_create();
}

static void end(void)
{
	arena_destroy(arena);
}

TestSuite(input, .init = begin, .fini = end);

/* A head, then one pattern for ever: only a limit can end it. */
struct endless {
	struct stream stream;
	const uint8_t *head, *pattern;
	size_t head_size, pattern_size;
	uint64_t position;
};

static size_t read_endless(struct stream *stream, uint8_t *buffer, size_t size)
{
	struct endless *source = (struct endless *)stream;
	bool in_head = source->position < source->head_size;
	size_t offset = in_head ? source->position : (source->position - source->head_size) % source->pattern_size;
	size_t left = (in_head ? source->head_size : source->pattern_size) - offset;

	size = size < left ? size : left;
	memcpy(buffer, (in_head ? source->head : source->pattern) + offset, size);
	source->position += size;
	return size;
}

static void expect_refusal(const void *head, size_t head_size, const void *pattern, size_t pattern_size,
                           const char *cause)
{
	struct endless source = {{.read = read_endless, .arena = arena}, head, pattern, head_size, pattern_size, 0};

	input = (struct input){.name = "it"};
	cr_assert_not(unpack(arena, &source.stream, &input, &error));
	cr_expect(strstr(error.cause, cause), "%s", error.cause);
}

static const uint8_t zeros[4096];

static void put_tar_header(char *block, const char *name, uint64_t size)
{
	unsigned int sum = 0;

	memset(block, 0, BLOCK);
	snprintf(block, 100, "%s", name);
	snprintf(block + 100, 8, "0000600");
	block[124] = (char)0x80; /* the size is in base 256 */
	for (int i = 0; i < 8; i++)
		block[135 - i] = (char)(size >> 8 * i);
	memset(block + 148, ' ', 8);
	block[156] = '0';
	snprintf(block + 257, 8, "ustar  ");
	for (size_t i = 0; i < BLOCK; i++)
		sum += (uint8_t)block[i];
	snprintf(block + 148, 8, "%06o", sum & 0777777);
}

struct core_start {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
};

static struct core_start core_of_size(uint64_t size)
{
	return (struct core_start){{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
	                            .e_type = ET_CORE,
	                            .e_phoff = sizeof(Elf64_Ehdr),
	                            .e_phnum = 1},
	                           {.p_type = PT_LOAD, .p_filesz = size}};
}

Test(input, endless_bytes_that_are_no_core_are_refused)
{
	expect_refusal(NULL, 0, zeros, sizeof(zeros), "limit of 16 MiB for text");
}

Test(input, a_core_may_not_outgrow_its_headers_or_the_limit)
{
	struct core_start core = core_of_size(MIB);

	expect_refusal(&core, sizeof(core), zeros, sizeof(zeros), "after the end of its core");
	core = core_of_size(MAX_CORE_SIZE + 1);
	expect_refusal(&core, sizeof(core), zeros, sizeof(zeros), "limit of 4096 GiB");
}

Test(input, endless_empty_frames_are_refused)
{
	static const uint8_t skippable[8 + 4096] = {0x50, 0x2a, 0x4d, 0x18, 0, 0x10};

	expect_refusal(NULL, 0, skippable, sizeof(skippable), "empty zstd data");
}

Test(input, endless_members_are_refused)
{
	char member[2 * BLOCK] = {0};

	put_tar_header(member, "file", 0);
	expect_refusal(NULL, 0, member, BLOCK, "limit of 250000 members");
}

Test(input, a_huge_member_is_refused_by_its_header)
{
	char header[BLOCK];

	put_tar_header(header, "file", MAX_BESIDE_CORE + 1);
	expect_refusal(header, BLOCK, zeros, sizeof(zeros), "limit of 64 GiB");
	put_tar_header(header, MANIFEST_NAME, GIB);
	expect_refusal(header, BLOCK, zeros, sizeof(zeros), "manifest that is larger");
}

Test(input, archives_within_archives_are_refused)
{
	char header[BLOCK];

	put_tar_header(header, "inner.tar", GIB);
	expect_refusal(NULL, 0, header, BLOCK, "limit of 6 layers");
}

Test(input, zeros_take_no_space)
{
	size_t size = 8 * MIB;
	uint8_t *bytes = arena_array(arena, size, 1), last = 1;
	struct core_start core = core_of_size(size);

	memcpy(bytes, &core, sizeof(core));
	bytes[4 * MIB] = 1;
	cr_assert(unpack(arena, stream_from_memory(arena, bytes, size), &input, &error), "%s", error.cause);
	cr_expect_eq(core_file_size(input.core), size);
	cr_expect_eq(core_file_next_data(input.core, 2 * MIB), 4 * MIB);
	cr_expect_eq(core_file_next_data(input.core, 6 * MIB), size);
	cr_expect(core_file_read(input.core, size - 1, &last, 1) && !last);
}

static struct stream *stream_of(const char *text)
{
	return stream_from_memory(arena, text, strlen(text));
}

Test(input, text_is_handed_on_whole)
{
	char *text = memset(arena_array(arena, BLOCK + 1, 1), '#', BLOCK);

	/* Where a tar archive has its magic. */
	for (size_t i = 0; i < strlen("mustard"); i++)
		text[256 + i] = "mustard"[i];
	for (const char *const *each = (const char *[]){text, "ProblemType: Crash\nStacktrace:\n #0 f ()\n", NULL};
	     *each; each++) {
		cr_assert(unpack(arena, stream_of(*each), &input, &error), "%s", error.cause);
		cr_assert_eq(input.text_size, strlen(*each));
		cr_expect_arr_eq(input.text, *each, input.text_size);
	}
}

Test(input, apport_lines_are_decoded_each_by_itself)
{
	bool has_core;
	size_t size;
	struct stream *core = apport_open(
		stream_of("ProblemType: Crash\n\nCoreDump: base64\n YQ==\n YmM=\n ZGVm\nUname: AAAA\n"), &has_core);
	const uint8_t *bytes = stream_collect(arena, core, 100, &size);

	cr_assert(has_core && size == 6 && !stream_failure(core));
	cr_expect_arr_eq(bytes, "abcdef", size);

	core = apport_open(stream_of("ProblemType: Crash\nCoreDump: base64\n YQ*=\n"), &has_core);
	stream_collect(arena, core, 100, &size);
	cr_expect_not_null(stream_failure(core));
}

Test(input, a_manifest_keeps_its_facts_and_needs_a_format)
{
	struct host_facts written = {0}, host = {0};

	LIST_PUSH(arena, &written, (struct host_fact){"device.\xff.firmware", "1"});
	LIST_PUSH(arena, &written, (struct host_fact){"kernel", "6.1 \"rt\""});

	const char *text = manifest_format(arena, &written);

	cr_assert(manifest_parse(arena, text, strlen(text), &host, &error));
	cr_assert_eq(host.count, 1);
	cr_expect_str_eq(host.items[0].value, "6.1 \"rt\"");
	for (const char *const *bad = (const char *[]){"", "[1]", "{}", "{\"format\": \"1\"}", NULL}; *bad; bad++)
		cr_expect_not(manifest_parse(arena, *bad, strlen(*bad), &host, &error), "%s", *bad);
}
