/* Where one minor version of CPython keeps things. Nothing outside this table asks for a version.
 * scripts/python-layouts writes the rows, in layouts.c, from each version's own headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FIELD_ABSENT UINT16_MAX

/* No struct that is copied whole is larger. The generator checks it. */
#define PYTHON_MAX_STRUCT 512

/* What an instruction tells about the frame that stands at it. */
enum python_step {
	STEP_OTHER,
	STEP_CALL,   /* the callee lies on the frame's value stack */
	STEP_LEAVE,  /* it returns or yields */
	STEP_OPAQUE, /* instrumentation hides the real instruction, and so its length */
};

struct python_opcode {
	uint8_t step;
	uint8_t caches; /* code units that follow the instruction and belong to it */
};

/* Members are offsets in bytes, or FIELD_ABSENT, unless they say otherwise. */
struct python_layout {
	uint8_t major, minor;
	struct {
		uint16_t interpreters, gil;
	} runtime;
	struct {
		uint16_t next, threads, gil_pointer;
	} interpreter;
	struct {
		uint16_t holder, locked;
	} gil;
	struct {
		uint16_t size, next, cframe, pthread, native_id, chunk, top, limit;
	} thread;
	struct {
		uint16_t current_frame;
	} cframe;
	struct {
		uint16_t previous, data;
	} chunk;
	struct {
		uint16_t code, function, previous, instruction, stack_top, is_entry, owner, locals;
	} frame;
	struct {
		uint16_t thread, generator, c_stack; /* values of frame.owner */
	} owner;
	struct {
		uint16_t name, file, line_table, first_line, first_traceable, locals, stack_size;
		uint16_t version, instructions;
	} code;
	struct {
		uint16_t type, item_count;
	} object;
	struct {
		uint16_t name;
	} type;
	struct {
		uint16_t data;
	} bytes;
	struct {
		uint16_t length, state, ascii_data, compact_data;
	} string;
	struct python_opcode opcodes[256];
};

extern const struct python_layout python_layouts[];
extern const size_t python_layout_count;
