# DWARF that no compiler writes: types that hold themselves, lie about their size, or grow without bound.
	.section .debug_abbrev
	.byte 1, 0x11, 1, 0, 0					# unit
	.byte 2, 0x13, 1, 0x03, 0x08, 0x0b, 0x07, 0, 0		# struct: name, size
	.byte 3, 0x0d, 0, 0x03, 0x08, 0x49, 0x13, 0x38, 0x0f, 0, 0	# member: name, type, offset
	.byte 4, 0x0d, 0, 0x49, 0x13, 0, 0			# anonymous member: type
	.byte 5, 0x16, 0, 0x49, 0x13, 0, 0			# typedef: type
	.byte 6, 0x24, 0, 0x0b, 0x0b, 0, 0			# base type: size
	.byte 7, 0x01, 1, 0x49, 0x13, 0, 0			# array: type
	.byte 8, 0x21, 0, 0x37, 0x07, 0, 0			# dimension: count
	.byte 9, 0x3d, 0, 0x18, 0x13, 0, 0			# imported unit
	.byte 0

	.macro begin_struct name
	.byte 2
	.asciz "\name"
	.quad 8
	.endm

	.macro member name, type, offset=0
	.byte 3
	.asciz "\name"
	.long \type - unit
	.uleb128 \offset
	.endm

	.macro anonymous type
	.byte 4
	.long \type - unit
	.endm

	.section .debug_info
unit:	.long end - version
version:
	.short 4
	.long 0
	.byte 8
root:	.byte 1
	.byte 9
	.long root - unit

word:	.byte 6, 8
loop:	.byte 5
	.long loop - unit
vast:	.byte 7
	.long word - unit
	.byte 8
	.quad 1 << 61
	.byte 0

liar:	begin_struct liar
	member itself, liar
	anonymous liar
	member endless_typedef, loop
	member overflowing_array, vast
	member outside, word, 4096
	member dangling, end + 4096
	member sound, word
	.byte 0

# Each of these holds the next one, far deeper than a stack could follow.
	begin_struct deep
	member next, 1f
	.byte 0
	.rept 50000
1:	begin_struct link
	member next, 1f
	.byte 0
	.endr
1:	.byte 6, 8

# Each holds the next one four times, for 4^24 paths.
	begin_struct branching
	.rept 24
	member a, 1f
	member b, 1f
	member c, 1f
	member d, 1f
	.byte 0
1:	begin_struct branch
	.endr
	member leaf, word
	.byte 0

# The same with anonymous members, which are copied into the outer struct.
	begin_struct swelling
	.rept 24
	anonymous 1f
	anonymous 1f
	anonymous 1f
	anonymous 1f
	.byte 0
1:	begin_struct swell
	.endr
	member leaf, word
	.byte 0

	.byte 0
end:
	.section .note.GNU-stack, "", @progbits
