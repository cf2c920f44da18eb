/* Written by scripts/python-layouts. Do not edit. */
#include "runtime/python/layout.h"

#include "base/macros.h"

/* clang-format off */
const struct python_layout python_layouts[] = {
	{
		.major = 3, .minor = 11,
		.runtime = {
			.interpreters = 40, .gil = 360,
		},
		.interpreter = {
			.next = 0, .threads = 16, .gil_pointer = FIELD_ABSENT,
		},
		.gil = {
			.holder = 8, .locked = 16,
		},
		.thread = {
			.size = 320, .next = 8, .cframe = 56, .pthread = 152, .native_id = 160,
			.chunk = 296, .top = 304, .limit = 312,
		},
		.cframe = {
			.current_frame = 8,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 32, .function = 0, .previous = 48, .instruction = 56,
			.stack_top = 64, .owner = 69, .locals = 72, .is_entry = 68,
		},
		.owner = {
			.thread = 0, .generator = 1, .c_stack = FIELD_ABSENT,
		},
		.code = {
			.name = 128, .file = 112, .line_table = 136, .first_line = 72,
			.first_traceable = 168, .locals = 76, .stack_size = 68, .instructions = 184,
			.version = FIELD_ABSENT,
		},
		.object = {
			.type = 8, .item_count = 16,
		},
		.type = {
			.name = 24,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 48, .compact_data = 72,
		},
		.opcodes = {
			[3] = { STEP_OTHER, 1 }, [4] = { STEP_OTHER, 1 }, [5] = { STEP_OTHER, 1 },
			[6] = { STEP_OTHER, 1 }, [7] = { STEP_OTHER, 1 }, [8] = { STEP_OTHER, 1 },
			[13] = { STEP_OTHER, 1 }, [14] = { STEP_OTHER, 1 },
			[16] = { STEP_OTHER, 1 }, [17] = { STEP_OTHER, 4 },
			[18] = { STEP_OTHER, 4 }, [19] = { STEP_OTHER, 4 },
			[20] = { STEP_OTHER, 4 }, [21] = { STEP_OTHER, 4 }, [22] = { STEP_CALL, 4 },
			[23] = { STEP_CALL, 4 }, [24] = { STEP_CALL, 4 }, [25] = { STEP_OTHER, 4 },
			[26] = { STEP_OTHER, 2 }, [27] = { STEP_OTHER, 2 },
			[28] = { STEP_OTHER, 2 }, [29] = { STEP_OTHER, 2 },
			[39] = { STEP_OTHER, 4 }, [40] = { STEP_OTHER, 4 },
			[41] = { STEP_OTHER, 4 }, [42] = { STEP_OTHER, 4 },
			[43] = { STEP_OTHER, 4 }, [47] = { STEP_OTHER, 5 },
			[48] = { STEP_OTHER, 5 }, [55] = { STEP_OTHER, 5 },
			[56] = { STEP_OTHER, 10 }, [57] = { STEP_OTHER, 10 },
			[58] = { STEP_OTHER, 10 }, [59] = { STEP_OTHER, 10 },
			[60] = { STEP_OTHER, 1 }, [62] = { STEP_OTHER, 10 },
			[63] = { STEP_OTHER, 10 }, [64] = { STEP_OTHER, 1 },
			[65] = { STEP_OTHER, 1 }, [66] = { STEP_OTHER, 1 },
			[67] = { STEP_OTHER, 1 }, [72] = { STEP_OTHER, 1 },
			[73] = { STEP_OTHER, 1 }, [75] = { STEP_LEAVE, 0 },
			[76] = { STEP_OTHER, 1 }, [77] = { STEP_OTHER, 1 },
			[78] = { STEP_OTHER, 1 }, [79] = { STEP_OTHER, 1 },
			[80] = { STEP_OTHER, 1 }, [81] = { STEP_OTHER, 1 },
			[83] = { STEP_LEAVE, 0 }, [86] = { STEP_LEAVE, 0 },
			[92] = { STEP_OTHER, 1 }, [95] = { STEP_OTHER, 4 },
			[106] = { STEP_OTHER, 4 }, [107] = { STEP_OTHER, 2 },
			[113] = { STEP_OTHER, 1 }, [116] = { STEP_OTHER, 5 },
			[121] = { STEP_OTHER, 1 }, [122] = { STEP_OTHER, 1 },
			[127] = { STEP_OTHER, 1 }, [141] = { STEP_OTHER, 1 },
			[143] = { STEP_OTHER, 1 }, [153] = { STEP_OTHER, 4 },
			[154] = { STEP_OTHER, 4 }, [158] = { STEP_OTHER, 4 },
			[159] = { STEP_OTHER, 4 }, [160] = { STEP_OTHER, 10 },
			[166] = { STEP_OTHER, 1 }, [168] = { STEP_OTHER, 1 },
			[169] = { STEP_OTHER, 1 }, [170] = { STEP_OTHER, 1 },
			[171] = { STEP_CALL, 4 }, [177] = { STEP_OTHER, 1 },
			[178] = { STEP_OTHER, 1 }, [179] = { STEP_OTHER, 1 },
			[180] = { STEP_OTHER, 1 },
		},
	},
	{
		.major = 3, .minor = 12,
		.runtime = {
			.interpreters = 40, .gil = FIELD_ABSENT,
		},
		.interpreter = {
			.next = 0, .threads = 72, .gil_pointer = 384,
		},
		.gil = {
			.holder = 8, .locked = 16,
		},
		.thread = {
			.size = 256, .next = 8, .cframe = 56, .pthread = 136, .native_id = 144,
			.chunk = 232, .top = 240, .limit = 248,
		},
		.cframe = {
			.current_frame = 0,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .function = 16, .previous = 8, .instruction = 56,
			.stack_top = 64, .owner = 70, .locals = 72, .is_entry = FIELD_ABSENT,
		},
		.owner = {
			.thread = 0, .generator = 1, .c_stack = 3,
		},
		.code = {
			.name = 128, .file = 112, .line_table = 136, .first_line = 68,
			.first_traceable = 176, .locals = 72, .stack_size = 64, .instructions = 192,
			.version = 92,
		},
		.object = {
			.type = 8, .item_count = 16,
		},
		.type = {
			.name = 24,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 40, .compact_data = 56,
		},
		.opcodes = {
			[6] = { STEP_OTHER, 1 }, [7] = { STEP_OTHER, 1 }, [8] = { STEP_OTHER, 1 },
			[10] = { STEP_OTHER, 1 }, [13] = { STEP_OTHER, 1 },
			[14] = { STEP_OTHER, 1 }, [16] = { STEP_OTHER, 1 },
			[18] = { STEP_OTHER, 1 }, [19] = { STEP_OTHER, 1 },
			[20] = { STEP_OTHER, 1 }, [21] = { STEP_OTHER, 1 },
			[22] = { STEP_OTHER, 1 }, [23] = { STEP_CALL, 3 }, [24] = { STEP_CALL, 3 },
			[25] = { STEP_OTHER, 1 }, [28] = { STEP_CALL, 3 }, [29] = { STEP_CALL, 3 },
			[34] = { STEP_CALL, 3 }, [38] = { STEP_CALL, 3 }, [39] = { STEP_CALL, 3 },
			[40] = { STEP_CALL, 3 }, [41] = { STEP_CALL, 3 }, [42] = { STEP_CALL, 3 },
			[43] = { STEP_CALL, 3 }, [44] = { STEP_CALL, 3 }, [45] = { STEP_CALL, 3 },
			[46] = { STEP_CALL, 3 }, [47] = { STEP_CALL, 3 }, [48] = { STEP_CALL, 3 },
			[56] = { STEP_CALL, 3 }, [57] = { STEP_OTHER, 1 }, [58] = { STEP_OTHER, 1 },
			[59] = { STEP_OTHER, 1 }, [60] = { STEP_OTHER, 1 },
			[62] = { STEP_OTHER, 1 }, [63] = { STEP_OTHER, 1 },
			[64] = { STEP_OTHER, 1 }, [65] = { STEP_OTHER, 1 },
			[66] = { STEP_OTHER, 1 }, [67] = { STEP_OTHER, 1 },
			[70] = { STEP_OTHER, 9 }, [72] = { STEP_OTHER, 9 },
			[73] = { STEP_OTHER, 9 }, [75] = { STEP_LEAVE, 0 },
			[76] = { STEP_OTHER, 9 }, [77] = { STEP_OTHER, 9 },
			[78] = { STEP_OTHER, 9 }, [79] = { STEP_OTHER, 9 },
			[80] = { STEP_OTHER, 9 }, [81] = { STEP_OTHER, 9 },
			[82] = { STEP_OTHER, 9 }, [83] = { STEP_LEAVE, 0 },
			[92] = { STEP_OTHER, 1 }, [93] = { STEP_OTHER, 1 },
			[95] = { STEP_OTHER, 4 }, [106] = { STEP_OTHER, 9 },
			[107] = { STEP_OTHER, 1 }, [111] = { STEP_OTHER, 4 },
			[112] = { STEP_OTHER, 4 }, [113] = { STEP_OTHER, 4 },
			[116] = { STEP_OTHER, 4 }, [121] = { STEP_LEAVE, 0 },
			[122] = { STEP_OTHER, 1 }, [123] = { STEP_OTHER, 1 },
			[141] = { STEP_OTHER, 1 }, [148] = { STEP_OTHER, 4 },
			[150] = { STEP_LEAVE, 0 }, [153] = { STEP_OTHER, 4 },
			[159] = { STEP_OTHER, 1 }, [160] = { STEP_OTHER, 1 },
			[161] = { STEP_OTHER, 1 }, [166] = { STEP_OTHER, 1 },
			[167] = { STEP_OTHER, 1 }, [168] = { STEP_OTHER, 1 },
			[171] = { STEP_CALL, 3 }, [237] = { STEP_OTHER, 1 },
			[241] = { STEP_CALL, 3 }, [242] = { STEP_LEAVE, 0 },
			[243] = { STEP_LEAVE, 0 }, [247] = { STEP_LEAVE, 0 },
			[248] = { STEP_OTHER, 1 }, [253] = { STEP_OPAQUE, 0 },
			[254] = { STEP_OPAQUE, 0 },
		},
	},
};
/* clang-format on */

const size_t python_layout_count = ARRAY_LEN(python_layouts);
