#ifndef TESTS_SUPPORT_NOTES_FIRST_H
#define TESTS_SUPPORT_NOTES_FIRST_H

/*
 * gdb writes the notes last, so any cut takes them. This moves them before the memory, where the kernel has them, for a
 * test that means to cut only memory. A core that has them there already is left alone.
 */
void put_notes_first(char *core);

#endif
