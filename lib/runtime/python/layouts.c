/* Written by scripts/python-layouts. Do not edit. */
#include "runtime/python/layout.h"

#include "base/macros.h"

#define NONE FIELD_ABSENT
#define AT(member) offsetof(struct python_layout, member)

/* clang-format off */
static const struct python_opcode opcodes_3_11[256] = {
	[3] = { STEP_OTHER, 1 }, [4] = { STEP_OTHER, 1 }, [5] = { STEP_OTHER, 1 },
	[6] = { STEP_OTHER, 1 }, [7] = { STEP_OTHER, 1 }, [8] = { STEP_OTHER, 1 },
	[13] = { STEP_OTHER, 1 }, [14] = { STEP_OTHER, 1 }, [16] = { STEP_OTHER, 1 },
	[17] = { STEP_OTHER, 4 }, [18] = { STEP_OTHER, 4 }, [19] = { STEP_OTHER, 4 },
	[20] = { STEP_OTHER, 4 }, [21] = { STEP_OTHER, 4 }, [22] = { STEP_CALL, 4 },
	[23] = { STEP_CALL, 4 }, [24] = { STEP_CALL, 4 }, [25] = { STEP_OTHER, 4 },
	[26] = { STEP_OTHER, 2 }, [27] = { STEP_OTHER, 2 }, [28] = { STEP_OTHER, 2 },
	[29] = { STEP_OTHER, 2 }, [39] = { STEP_OTHER, 4 }, [40] = { STEP_OTHER, 4 },
	[41] = { STEP_OTHER, 4 }, [42] = { STEP_OTHER, 4 }, [43] = { STEP_OTHER, 4 },
	[47] = { STEP_OTHER, 5 }, [48] = { STEP_OTHER, 5 }, [55] = { STEP_OTHER, 5 },
	[56] = { STEP_OTHER, 10 }, [57] = { STEP_OTHER, 10 }, [58] = { STEP_OTHER, 10 },
	[59] = { STEP_OTHER, 10 }, [60] = { STEP_OTHER, 1 }, [62] = { STEP_OTHER, 10 },
	[63] = { STEP_OTHER, 10 }, [64] = { STEP_OTHER, 1 }, [65] = { STEP_OTHER, 1 },
	[66] = { STEP_OTHER, 1 }, [67] = { STEP_OTHER, 1 }, [72] = { STEP_OTHER, 1 },
	[73] = { STEP_OTHER, 1 }, [75] = { STEP_LEAVE, 0 }, [76] = { STEP_OTHER, 1 },
	[77] = { STEP_OTHER, 1 }, [78] = { STEP_OTHER, 1 }, [79] = { STEP_OTHER, 1 },
	[80] = { STEP_OTHER, 1 }, [81] = { STEP_OTHER, 1 }, [83] = { STEP_LEAVE, 0 },
	[86] = { STEP_LEAVE, 0 }, [92] = { STEP_OTHER, 1 }, [95] = { STEP_OTHER, 4 },
	[106] = { STEP_OTHER, 4 }, [107] = { STEP_OTHER, 2 }, [113] = { STEP_OTHER, 1 },
	[116] = { STEP_OTHER, 5 }, [121] = { STEP_OTHER, 1 }, [122] = { STEP_OTHER, 1 },
	[127] = { STEP_OTHER, 1 }, [141] = { STEP_OTHER, 1 }, [143] = { STEP_OTHER, 1 },
	[153] = { STEP_OTHER, 4 }, [154] = { STEP_OTHER, 4 }, [158] = { STEP_OTHER, 4 },
	[159] = { STEP_OTHER, 4 }, [160] = { STEP_OTHER, 10 }, [166] = { STEP_OTHER, 1 },
	[168] = { STEP_OTHER, 1 }, [169] = { STEP_OTHER, 1 }, [170] = { STEP_OTHER, 1 },
	[171] = { STEP_CALL, 4 }, [177] = { STEP_OTHER, 1 }, [178] = { STEP_OTHER, 1 },
	[179] = { STEP_OTHER, 1 }, [180] = { STEP_OTHER, 1 },
};

static const struct python_opcode opcodes_3_12[256] = {
	[6] = { STEP_OTHER, 1 }, [7] = { STEP_OTHER, 1 }, [8] = { STEP_OTHER, 1 },
	[10] = { STEP_OTHER, 1 }, [13] = { STEP_OTHER, 1 }, [14] = { STEP_OTHER, 1 },
	[16] = { STEP_OTHER, 1 }, [18] = { STEP_OTHER, 1 }, [19] = { STEP_OTHER, 1 },
	[20] = { STEP_OTHER, 1 }, [21] = { STEP_OTHER, 1 }, [22] = { STEP_OTHER, 1 },
	[23] = { STEP_CALL, 3 }, [24] = { STEP_CALL, 3 }, [25] = { STEP_OTHER, 1 },
	[28] = { STEP_CALL, 3 }, [29] = { STEP_CALL, 3 }, [34] = { STEP_CALL, 3 },
	[38] = { STEP_CALL, 3 }, [39] = { STEP_CALL, 3 }, [40] = { STEP_CALL, 3 },
	[41] = { STEP_CALL, 3 }, [42] = { STEP_CALL, 3 }, [43] = { STEP_CALL, 3 },
	[44] = { STEP_CALL, 3 }, [45] = { STEP_CALL, 3 }, [46] = { STEP_CALL, 3 },
	[47] = { STEP_CALL, 3 }, [48] = { STEP_CALL, 3 }, [56] = { STEP_CALL, 3 },
	[57] = { STEP_OTHER, 1 }, [58] = { STEP_OTHER, 1 }, [59] = { STEP_OTHER, 1 },
	[60] = { STEP_OTHER, 1 }, [62] = { STEP_OTHER, 1 }, [63] = { STEP_OTHER, 1 },
	[64] = { STEP_OTHER, 1 }, [65] = { STEP_OTHER, 1 }, [66] = { STEP_OTHER, 1 },
	[67] = { STEP_OTHER, 1 }, [70] = { STEP_OTHER, 9 }, [72] = { STEP_OTHER, 9 },
	[73] = { STEP_OTHER, 9 }, [75] = { STEP_LEAVE, 0 }, [76] = { STEP_OTHER, 9 },
	[77] = { STEP_OTHER, 9 }, [78] = { STEP_OTHER, 9 }, [79] = { STEP_OTHER, 9 },
	[80] = { STEP_OTHER, 9 }, [81] = { STEP_OTHER, 9 }, [82] = { STEP_OTHER, 9 },
	[83] = { STEP_LEAVE, 0 }, [92] = { STEP_OTHER, 1 }, [93] = { STEP_OTHER, 1 },
	[95] = { STEP_OTHER, 4 }, [106] = { STEP_OTHER, 9 }, [107] = { STEP_OTHER, 1 },
	[111] = { STEP_OTHER, 4 }, [112] = { STEP_OTHER, 4 }, [113] = { STEP_OTHER, 4 },
	[116] = { STEP_OTHER, 4 }, [121] = { STEP_LEAVE, 0 }, [122] = { STEP_OTHER, 1 },
	[123] = { STEP_OTHER, 1 }, [141] = { STEP_OTHER, 1 }, [148] = { STEP_OTHER, 4 },
	[150] = { STEP_LEAVE, 0 }, [153] = { STEP_OTHER, 4 }, [159] = { STEP_OTHER, 1 },
	[160] = { STEP_OTHER, 1 }, [161] = { STEP_OTHER, 1 }, [166] = { STEP_OTHER, 1 },
	[167] = { STEP_OTHER, 1 }, [168] = { STEP_OTHER, 1 }, [171] = { STEP_CALL, 3 },
	[237] = { STEP_OTHER, 1 }, [241] = { STEP_CALL, 3 }, [242] = { STEP_LEAVE, 0 },
	[243] = { STEP_LEAVE, 0 }, [247] = { STEP_LEAVE, 0 }, [248] = { STEP_OTHER, 1 },
	[253] = { STEP_OPAQUE, 0 }, [254] = { STEP_OPAQUE, 0 },
};

static const struct python_opcode opcodes_3_13[256] = {
	[3] = { STEP_OTHER, 1 }, [5] = { STEP_OTHER, 1 }, [35] = { STEP_LEAVE, 0 },
	[36] = { STEP_LEAVE, 0 }, [39] = { STEP_OTHER, 1 }, [40] = { STEP_OTHER, 3 },
	[45] = { STEP_OTHER, 1 }, [53] = { STEP_CALL, 3 }, [58] = { STEP_OTHER, 1 },
	[59] = { STEP_OTHER, 1 }, [70] = { STEP_OPAQUE, 0 }, [72] = { STEP_OTHER, 1 },
	[77] = { STEP_OTHER, 1 }, [82] = { STEP_OTHER, 9 }, [91] = { STEP_OTHER, 4 },
	[93] = { STEP_OTHER, 1 }, [97] = { STEP_OTHER, 1 }, [98] = { STEP_OTHER, 1 },
	[99] = { STEP_OTHER, 1 }, [100] = { STEP_OTHER, 1 }, [103] = { STEP_LEAVE, 0 },
	[104] = { STEP_OTHER, 1 }, [108] = { STEP_OTHER, 4 }, [117] = { STEP_OTHER, 1 },
	[118] = { STEP_LEAVE, 0 }, [150] = { STEP_OTHER, 1 }, [151] = { STEP_OTHER, 1 },
	[152] = { STEP_OTHER, 1 }, [153] = { STEP_OTHER, 1 }, [154] = { STEP_OTHER, 1 },
	[155] = { STEP_OTHER, 1 }, [156] = { STEP_OTHER, 1 }, [157] = { STEP_OTHER, 1 },
	[158] = { STEP_OTHER, 1 }, [159] = { STEP_OTHER, 1 }, [160] = { STEP_OTHER, 1 },
	[161] = { STEP_OTHER, 1 }, [162] = { STEP_CALL, 3 }, [163] = { STEP_CALL, 3 },
	[164] = { STEP_CALL, 3 }, [165] = { STEP_CALL, 3 }, [166] = { STEP_CALL, 3 },
	[167] = { STEP_CALL, 3 }, [168] = { STEP_CALL, 3 }, [169] = { STEP_CALL, 3 },
	[170] = { STEP_CALL, 3 }, [171] = { STEP_CALL, 3 }, [172] = { STEP_CALL, 3 },
	[173] = { STEP_CALL, 3 }, [174] = { STEP_CALL, 3 }, [175] = { STEP_CALL, 3 },
	[176] = { STEP_CALL, 3 }, [177] = { STEP_CALL, 3 }, [178] = { STEP_CALL, 3 },
	[179] = { STEP_CALL, 3 }, [180] = { STEP_CALL, 3 }, [181] = { STEP_CALL, 3 },
	[182] = { STEP_OTHER, 1 }, [183] = { STEP_OTHER, 1 }, [184] = { STEP_OTHER, 1 },
	[185] = { STEP_OTHER, 1 }, [186] = { STEP_OTHER, 1 }, [187] = { STEP_OTHER, 1 },
	[188] = { STEP_OTHER, 1 }, [189] = { STEP_OTHER, 1 }, [190] = { STEP_OTHER, 1 },
	[191] = { STEP_OTHER, 9 }, [192] = { STEP_OTHER, 9 }, [193] = { STEP_OTHER, 9 },
	[194] = { STEP_OTHER, 9 }, [195] = { STEP_OTHER, 9 }, [196] = { STEP_OTHER, 9 },
	[197] = { STEP_OTHER, 9 }, [198] = { STEP_OTHER, 9 }, [199] = { STEP_OTHER, 9 },
	[200] = { STEP_OTHER, 9 }, [201] = { STEP_OTHER, 9 }, [202] = { STEP_OTHER, 9 },
	[203] = { STEP_OTHER, 4 }, [204] = { STEP_OTHER, 4 }, [205] = { STEP_OTHER, 1 },
	[206] = { STEP_OTHER, 1 }, [208] = { STEP_OTHER, 1 }, [209] = { STEP_OTHER, 4 },
	[210] = { STEP_OTHER, 4 }, [211] = { STEP_OTHER, 4 }, [212] = { STEP_OTHER, 1 },
	[213] = { STEP_OTHER, 1 }, [214] = { STEP_OTHER, 3 }, [215] = { STEP_OTHER, 3 },
	[216] = { STEP_OTHER, 3 }, [217] = { STEP_OTHER, 3 }, [218] = { STEP_OTHER, 3 },
	[219] = { STEP_OTHER, 3 }, [220] = { STEP_OTHER, 1 }, [221] = { STEP_OTHER, 1 },
	[222] = { STEP_OTHER, 1 }, [239] = { STEP_LEAVE, 0 }, [240] = { STEP_LEAVE, 0 },
	[241] = { STEP_LEAVE, 0 }, [242] = { STEP_OTHER, 1 }, [243] = { STEP_OTHER, 1 },
	[244] = { STEP_CALL, 3 }, [247] = { STEP_OPAQUE, 0 }, [249] = { STEP_OTHER, 1 },
	[250] = { STEP_OTHER, 1 }, [251] = { STEP_OTHER, 1 }, [252] = { STEP_OTHER, 1 },
	[253] = { STEP_OTHER, 1 }, [254] = { STEP_OPAQUE, 0 },
};

static const struct python_published published_3_13[] = {
	{ AT(runtime.interpreters), 40, 0, false }, { AT(interpreter.next), 64, 0, false },
	{ AT(interpreter.threads), 72, 0, false }, { AT(interpreter.modules), 88, 0, false },
	{ AT(interpreter.gil_pointer), 112, 0, false }, { AT(thread.next), 168, 0, true },
	{ AT(thread.interpreter), 176, 0, true }, { AT(thread.frame), 184, 0, true },
	{ AT(thread.pthread), 192, 0, true }, { AT(thread.native_id), 200, 0, true },
	{ AT(thread.chunk), 208, 0, true }, { AT(thread.top), 208, 8, true },
	{ AT(thread.limit), 208, 16, true }, { AT(thread.size), 208, 24, true },
	{ AT(frame.previous), 232, 0, true }, { AT(frame.function), 232, 8, true },
	{ AT(frame.code), 240, 0, true }, { AT(frame.instruction), 248, 0, true },
	{ AT(frame.stack_top), 248, 8, true }, { AT(frame.owner), 264, 0, true },
	{ AT(frame.locals), 256, 0, true }, { AT(code.name), 296, 0, true },
	{ AT(code.file), 280, 0, true }, { AT(code.line_table), 304, 0, true },
	{ AT(code.first_line), 312, 0, true }, { AT(code.stack_size), 312, -4, true },
	{ AT(code.locals), 312, 4, true }, { AT(code.version), 312, 24, true },
	{ AT(code.instructions), 344, 0, true }, { AT(code.size), 344, 0, true },
	{ AT(code.first_traceable), 344, -16, true }, { AT(code.arguments), 320, 0, true },
	{ AT(code.keyword_arguments), 320, 8, true }, { AT(code.names), 328, 0, true },
	{ AT(code.kinds), 336, 0, true }, { AT(tuple.items), 408, 0, false },
	{ AT(list.items), 432, 0, false }, { AT(integer.tag), 496, 0, false },
	{ AT(integer.digits), 504, 0, false }, { AT(object.type), 360, 0, true },
	{ AT(type.name), 376, 0, false }, { AT(type.flags), 392, 0, false },
	{ AT(dict.keys), 456, 0, false }, { AT(dict.values), 464, 0, false },
	{ AT(bytes.data), 528, 0, false }, { AT(string.length), 552, 0, true },
	{ AT(string.state), 544, 0, true }, { AT(string.ascii_data), 560, 0, true },
	{ AT(string.compact_data), 560, 16, true }, { AT(interpreter.collecting), 80, 200, false },
	{ 0 },
};

static const struct python_published published_3_13t[] = {
	{ AT(runtime.interpreters), 40, 0, false }, { AT(interpreter.next), 64, 0, false },
	{ AT(interpreter.threads), 72, 0, false }, { AT(interpreter.modules), 88, 0, false },
	{ AT(interpreter.gil_pointer), 112, 0, false }, { AT(thread.next), 168, 0, true },
	{ AT(thread.interpreter), 176, 0, true }, { AT(thread.frame), 184, 0, true },
	{ AT(thread.pthread), 192, 0, true }, { AT(thread.native_id), 200, 0, true },
	{ AT(thread.chunk), 208, 0, true }, { AT(thread.top), 208, 8, true },
	{ AT(thread.limit), 208, 16, true }, { AT(thread.size), 208, 24, true },
	{ AT(frame.previous), 232, 0, true }, { AT(frame.function), 232, 8, true },
	{ AT(frame.code), 240, 0, true }, { AT(frame.instruction), 248, 0, true },
	{ AT(frame.stack_top), 248, 8, true }, { AT(frame.owner), 264, 0, true },
	{ AT(frame.locals), 256, 0, true }, { AT(code.name), 296, 0, true },
	{ AT(code.file), 280, 0, true }, { AT(code.line_table), 304, 0, true },
	{ AT(code.first_line), 312, 0, true }, { AT(code.stack_size), 312, -4, true },
	{ AT(code.locals), 312, 4, true }, { AT(code.version), 312, 24, true },
	{ AT(code.instructions), 344, 0, true }, { AT(code.size), 344, 0, true },
	{ AT(code.first_traceable), 344, -16, true }, { AT(code.arguments), 320, 0, true },
	{ AT(code.keyword_arguments), 320, 8, true }, { AT(code.names), 328, 0, true },
	{ AT(code.kinds), 336, 0, true }, { AT(tuple.items), 408, 0, false },
	{ AT(list.items), 432, 0, false }, { AT(integer.tag), 496, 0, false },
	{ AT(integer.digits), 504, 0, false }, { AT(object.type), 360, 0, true },
	{ AT(type.name), 376, 0, false }, { AT(type.flags), 392, 0, false },
	{ AT(dict.keys), 456, 0, false }, { AT(dict.values), 464, 0, false },
	{ AT(bytes.data), 528, 0, false }, { AT(string.length), 552, 0, true },
	{ AT(string.state), 544, 0, true }, { AT(string.ascii_data), 560, 0, true },
	{ AT(string.compact_data), 560, 16, true }, { AT(interpreter.collecting), 80, 200, false },
	{ 0 },
};

static const struct python_opcode opcodes_3_14[256] = {
	[3] = { STEP_OTHER, 5 }, [34] = { STEP_LEAVE, 0 }, [35] = { STEP_LEAVE, 0 },
	[38] = { STEP_OTHER, 1 }, [39] = { STEP_OTHER, 3 }, [44] = { STEP_OTHER, 5 },
	[52] = { STEP_CALL, 3 }, [55] = { STEP_OTHER, 3 }, [56] = { STEP_OTHER, 1 },
	[57] = { STEP_OTHER, 1 }, [70] = { STEP_OTHER, 1 }, [75] = { STEP_OTHER, 1 },
	[80] = { STEP_OTHER, 9 }, [92] = { STEP_OTHER, 4 }, [96] = { STEP_OTHER, 1 },
	[100] = { STEP_OTHER, 1 }, [101] = { STEP_OTHER, 1 }, [102] = { STEP_OTHER, 1 },
	[103] = { STEP_OTHER, 1 }, [106] = { STEP_OTHER, 1 }, [110] = { STEP_OTHER, 4 },
	[119] = { STEP_OTHER, 1 }, [120] = { STEP_LEAVE, 0 }, [129] = { STEP_OTHER, 5 },
	[130] = { STEP_OTHER, 5 }, [131] = { STEP_OTHER, 5 }, [132] = { STEP_OTHER, 5 },
	[133] = { STEP_OTHER, 5 }, [134] = { STEP_OTHER, 5 }, [135] = { STEP_OTHER, 5 },
	[136] = { STEP_OTHER, 5 }, [137] = { STEP_OTHER, 5 }, [138] = { STEP_OTHER, 5 },
	[139] = { STEP_OTHER, 5 }, [140] = { STEP_OTHER, 5 }, [141] = { STEP_OTHER, 5 },
	[142] = { STEP_OTHER, 5 }, [143] = { STEP_CALL, 3 }, [144] = { STEP_CALL, 3 },
	[145] = { STEP_CALL, 3 }, [146] = { STEP_CALL, 3 }, [147] = { STEP_CALL, 3 },
	[148] = { STEP_CALL, 3 }, [149] = { STEP_CALL, 3 }, [150] = { STEP_CALL, 3 },
	[151] = { STEP_OTHER, 3 }, [152] = { STEP_OTHER, 3 }, [153] = { STEP_OTHER, 3 },
	[154] = { STEP_CALL, 3 }, [155] = { STEP_CALL, 3 }, [156] = { STEP_CALL, 3 },
	[157] = { STEP_CALL, 3 }, [158] = { STEP_CALL, 3 }, [159] = { STEP_CALL, 3 },
	[160] = { STEP_CALL, 3 }, [161] = { STEP_CALL, 3 }, [162] = { STEP_CALL, 3 },
	[163] = { STEP_CALL, 3 }, [164] = { STEP_CALL, 3 }, [165] = { STEP_CALL, 3 },
	[166] = { STEP_OTHER, 1 }, [167] = { STEP_OTHER, 1 }, [168] = { STEP_OTHER, 1 },
	[169] = { STEP_OTHER, 1 }, [170] = { STEP_OTHER, 1 }, [171] = { STEP_OTHER, 1 },
	[172] = { STEP_OTHER, 1 }, [173] = { STEP_OTHER, 1 }, [174] = { STEP_OTHER, 1 },
	[175] = { STEP_OTHER, 1 }, [176] = { STEP_OTHER, 1 }, [177] = { STEP_OTHER, 9 },
	[178] = { STEP_OTHER, 9 }, [179] = { STEP_OTHER, 9 }, [180] = { STEP_OTHER, 9 },
	[181] = { STEP_OTHER, 9 }, [182] = { STEP_OTHER, 9 }, [183] = { STEP_OTHER, 9 },
	[184] = { STEP_OTHER, 9 }, [185] = { STEP_OTHER, 9 }, [186] = { STEP_OTHER, 9 },
	[187] = { STEP_OTHER, 9 }, [188] = { STEP_OTHER, 9 }, [189] = { STEP_OTHER, 9 },
	[192] = { STEP_OTHER, 4 }, [193] = { STEP_OTHER, 4 }, [194] = { STEP_OTHER, 1 },
	[195] = { STEP_OTHER, 1 }, [197] = { STEP_OTHER, 1 }, [198] = { STEP_OTHER, 4 },
	[199] = { STEP_OTHER, 4 }, [200] = { STEP_OTHER, 4 }, [201] = { STEP_OTHER, 1 },
	[202] = { STEP_OTHER, 1 }, [203] = { STEP_OTHER, 3 }, [204] = { STEP_OTHER, 3 },
	[205] = { STEP_OTHER, 3 }, [206] = { STEP_OTHER, 3 }, [207] = { STEP_OTHER, 3 },
	[208] = { STEP_OTHER, 3 }, [209] = { STEP_OTHER, 1 }, [210] = { STEP_OTHER, 1 },
	[211] = { STEP_OTHER, 1 }, [237] = { STEP_OTHER, 1 }, [238] = { STEP_OPAQUE, 0 },
	[241] = { STEP_OTHER, 1 }, [242] = { STEP_OTHER, 1 }, [243] = { STEP_OTHER, 1 },
	[244] = { STEP_OTHER, 1 }, [246] = { STEP_LEAVE, 0 }, [247] = { STEP_LEAVE, 0 },
	[249] = { STEP_OTHER, 1 }, [250] = { STEP_CALL, 3 }, [251] = { STEP_OTHER, 3 },
	[253] = { STEP_OTHER, 1 }, [254] = { STEP_OPAQUE, 0 }, [255] = { STEP_OPAQUE, 0 },
};

static const struct python_published published_3_14[] = {
	{ AT(runtime.interpreters), 40, 0, false }, { AT(interpreter.next), 64, 0, false },
	{ AT(interpreter.threads), 72, 0, false }, { AT(interpreter.modules), 96, 0, false },
	{ AT(interpreter.gil_pointer), 120, 0, false }, { AT(thread.next), 192, 0, true },
	{ AT(thread.interpreter), 200, 0, true }, { AT(thread.frame), 208, 0, true },
	{ AT(thread.pthread), 216, 0, true }, { AT(thread.native_id), 224, 0, true },
	{ AT(thread.chunk), 232, 0, true }, { AT(thread.top), 232, 8, true },
	{ AT(thread.limit), 232, 16, true }, { AT(thread.size), 232, 24, true },
	{ AT(frame.previous), 256, 0, true }, { AT(frame.function), 256, 8, true },
	{ AT(frame.code), 264, 0, true }, { AT(frame.instruction), 272, 0, true },
	{ AT(frame.stack_pointer), 272, 8, true }, { AT(frame.owner), 288, 0, true },
	{ AT(frame.locals), 280, 0, true }, { AT(code.name), 336, 0, true },
	{ AT(code.file), 320, 0, true }, { AT(code.line_table), 344, 0, true },
	{ AT(code.first_line), 352, 0, true }, { AT(code.stack_size), 352, -4, true },
	{ AT(code.locals), 352, 4, true }, { AT(code.version), 352, 24, true },
	{ AT(code.instructions), 384, 0, true }, { AT(code.size), 384, 0, true },
	{ AT(code.first_traceable), 384, -16, true }, { AT(code.arguments), 360, 0, true },
	{ AT(code.keyword_arguments), 360, 8, true }, { AT(code.names), 368, 0, true },
	{ AT(code.kinds), 376, 0, true }, { AT(tuple.items), 456, 0, false },
	{ AT(list.items), 480, 0, false }, { AT(integer.tag), 576, 0, false },
	{ AT(integer.digits), 584, 0, false }, { AT(object.type), 408, 0, true },
	{ AT(type.name), 424, 0, false }, { AT(type.flags), 440, 0, false },
	{ AT(dict.keys), 536, 0, false }, { AT(dict.values), 544, 0, false },
	{ AT(bytes.data), 608, 0, false }, { AT(string.length), 632, 0, true },
	{ AT(string.state), 624, 0, true }, { AT(string.ascii_data), 640, 0, true },
	{ AT(string.compact_data), 640, 16, true }, { AT(interpreter.collecting), 88, 192, false },
	{ 0 },
};

static const struct python_published published_3_14t[] = {
	{ AT(runtime.interpreters), 40, 0, false }, { AT(interpreter.next), 64, 0, false },
	{ AT(interpreter.threads), 72, 0, false }, { AT(interpreter.modules), 96, 0, false },
	{ AT(interpreter.gil_pointer), 120, 0, false }, { AT(thread.next), 192, 0, true },
	{ AT(thread.interpreter), 200, 0, true }, { AT(thread.frame), 208, 0, true },
	{ AT(thread.pthread), 216, 0, true }, { AT(thread.native_id), 224, 0, true },
	{ AT(thread.chunk), 232, 0, true }, { AT(thread.top), 232, 8, true },
	{ AT(thread.limit), 232, 16, true }, { AT(thread.size), 232, 24, true },
	{ AT(frame.previous), 256, 0, true }, { AT(frame.function), 256, 8, true },
	{ AT(frame.code), 264, 0, true }, { AT(frame.instruction), 272, 0, true },
	{ AT(frame.stack_pointer), 272, 8, true }, { AT(frame.copy), 272, 16, true },
	{ AT(frame.owner), 288, 0, true }, { AT(frame.locals), 280, 0, true },
	{ AT(code.name), 336, 0, true }, { AT(code.file), 320, 0, true },
	{ AT(code.line_table), 344, 0, true }, { AT(code.first_line), 352, 0, true },
	{ AT(code.stack_size), 352, -4, true }, { AT(code.locals), 352, 4, true },
	{ AT(code.version), 352, 24, true }, { AT(code.instructions), 384, 0, true },
	{ AT(code.size), 384, 0, true }, { AT(code.first_traceable), 384, -24, true },
	{ AT(code.copies), 384, -8, true }, { AT(code.arguments), 360, 0, true },
	{ AT(code.keyword_arguments), 360, 8, true }, { AT(code.names), 368, 0, true },
	{ AT(code.kinds), 376, 0, true }, { AT(tuple.items), 456, 0, false },
	{ AT(list.items), 480, 0, false }, { AT(integer.tag), 576, 0, false },
	{ AT(integer.digits), 584, 0, false }, { AT(object.type), 408, 0, true },
	{ AT(type.name), 424, 0, false }, { AT(type.flags), 440, 0, false },
	{ AT(dict.keys), 536, 0, false }, { AT(dict.values), 544, 0, false },
	{ AT(bytes.data), 608, 0, false }, { AT(string.length), 632, 0, true },
	{ AT(string.state), 624, 0, true }, { AT(string.ascii_data), 640, 0, true },
	{ AT(string.compact_data), 640, 16, true }, { AT(interpreter.collecting), 88, 192, false },
	{ 0 },
};

static const struct python_opcode opcodes_3_15[256] = {
	[3] = { STEP_OTHER, 5 }, [4] = { STEP_OTHER, 1 }, [32] = { STEP_LEAVE, 0 },
	[33] = { STEP_LEAVE, 0 }, [36] = { STEP_OTHER, 1 }, [37] = { STEP_OTHER, 3 },
	[42] = { STEP_OTHER, 5 }, [50] = { STEP_CALL, 3 }, [53] = { STEP_OTHER, 3 },
	[54] = { STEP_OTHER, 1 }, [55] = { STEP_OTHER, 1 }, [68] = { STEP_OTHER, 1 },
	[70] = { STEP_OTHER, 1 }, [74] = { STEP_OTHER, 1 }, [79] = { STEP_OTHER, 9 },
	[91] = { STEP_OTHER, 4 }, [95] = { STEP_OTHER, 1 }, [99] = { STEP_OTHER, 1 },
	[100] = { STEP_OTHER, 1 }, [101] = { STEP_OTHER, 1 }, [102] = { STEP_OTHER, 1 },
	[105] = { STEP_OTHER, 1 }, [109] = { STEP_OTHER, 4 }, [118] = { STEP_OTHER, 1 },
	[119] = { STEP_LEAVE, 0 }, [128] = { STEP_OTHER, 1 }, [129] = { STEP_OTHER, 5 },
	[130] = { STEP_OTHER, 5 }, [131] = { STEP_OTHER, 5 }, [132] = { STEP_OTHER, 5 },
	[133] = { STEP_OTHER, 5 }, [134] = { STEP_OTHER, 5 }, [135] = { STEP_OTHER, 5 },
	[136] = { STEP_OTHER, 5 }, [137] = { STEP_OTHER, 5 }, [138] = { STEP_OTHER, 5 },
	[139] = { STEP_OTHER, 5 }, [140] = { STEP_OTHER, 5 }, [141] = { STEP_OTHER, 5 },
	[142] = { STEP_OTHER, 5 }, [143] = { STEP_OTHER, 5 }, [144] = { STEP_CALL, 3 },
	[145] = { STEP_CALL, 3 }, [146] = { STEP_CALL, 3 }, [147] = { STEP_CALL, 3 },
	[148] = { STEP_CALL, 3 }, [149] = { STEP_CALL, 3 }, [150] = { STEP_CALL, 3 },
	[151] = { STEP_OTHER, 1 }, [152] = { STEP_OTHER, 1 }, [153] = { STEP_CALL, 3 },
	[154] = { STEP_OTHER, 3 }, [155] = { STEP_OTHER, 3 }, [156] = { STEP_OTHER, 3 },
	[157] = { STEP_CALL, 3 }, [158] = { STEP_CALL, 3 }, [159] = { STEP_CALL, 3 },
	[160] = { STEP_CALL, 3 }, [161] = { STEP_CALL, 3 }, [162] = { STEP_CALL, 3 },
	[163] = { STEP_CALL, 3 }, [164] = { STEP_CALL, 3 }, [165] = { STEP_CALL, 3 },
	[166] = { STEP_CALL, 3 }, [167] = { STEP_CALL, 3 }, [168] = { STEP_CALL, 3 },
	[169] = { STEP_OTHER, 1 }, [170] = { STEP_OTHER, 1 }, [171] = { STEP_OTHER, 1 },
	[172] = { STEP_OTHER, 1 }, [173] = { STEP_OTHER, 1 }, [174] = { STEP_OTHER, 1 },
	[175] = { STEP_OTHER, 1 }, [176] = { STEP_OTHER, 1 }, [177] = { STEP_OTHER, 1 },
	[178] = { STEP_OTHER, 1 }, [179] = { STEP_OTHER, 1 }, [180] = { STEP_OTHER, 1 },
	[181] = { STEP_OTHER, 1 }, [182] = { STEP_OTHER, 1 }, [183] = { STEP_OTHER, 9 },
	[184] = { STEP_OTHER, 9 }, [185] = { STEP_OTHER, 9 }, [186] = { STEP_OTHER, 9 },
	[187] = { STEP_OTHER, 9 }, [188] = { STEP_OTHER, 9 }, [189] = { STEP_OTHER, 9 },
	[190] = { STEP_OTHER, 9 }, [191] = { STEP_OTHER, 9 }, [192] = { STEP_OTHER, 9 },
	[193] = { STEP_OTHER, 9 }, [194] = { STEP_OTHER, 9 }, [195] = { STEP_OTHER, 9 },
	[196] = { STEP_OTHER, 4 }, [197] = { STEP_OTHER, 4 }, [198] = { STEP_OTHER, 1 },
	[199] = { STEP_OTHER, 1 }, [200] = { STEP_OTHER, 1 }, [201] = { STEP_OTHER, 1 },
	[202] = { STEP_OTHER, 1 }, [203] = { STEP_OTHER, 1 }, [204] = { STEP_OTHER, 1 },
	[205] = { STEP_OTHER, 4 }, [206] = { STEP_OTHER, 4 }, [207] = { STEP_OTHER, 4 },
	[208] = { STEP_OTHER, 1 }, [209] = { STEP_OTHER, 1 }, [210] = { STEP_OTHER, 3 },
	[211] = { STEP_OTHER, 3 }, [212] = { STEP_OTHER, 3 }, [213] = { STEP_OTHER, 3 },
	[214] = { STEP_OTHER, 3 }, [215] = { STEP_OTHER, 3 }, [216] = { STEP_OTHER, 1 },
	[217] = { STEP_OTHER, 1 }, [218] = { STEP_OTHER, 1 }, [236] = { STEP_OTHER, 1 },
	[237] = { STEP_OPAQUE, 0 }, [240] = { STEP_OTHER, 1 }, [241] = { STEP_OTHER, 1 },
	[242] = { STEP_OTHER, 1 }, [243] = { STEP_OTHER, 1 }, [244] = { STEP_OTHER, 1 },
	[245] = { STEP_LEAVE, 0 }, [246] = { STEP_LEAVE, 0 }, [248] = { STEP_OTHER, 1 },
	[249] = { STEP_CALL, 3 }, [250] = { STEP_OTHER, 3 }, [251] = { STEP_OTHER, 1 },
	[252] = { STEP_OTHER, 1 }, [253] = { STEP_OPAQUE, 0 }, [254] = { STEP_OPAQUE, 0 },
};

static const struct python_published published_3_15[] = {
	{ AT(runtime.interpreters), 40, 0, false }, { AT(interpreter.next), 64, 0, false },
	{ AT(interpreter.threads), 72, 0, false }, { AT(interpreter.modules), 96, 0, false },
	{ AT(interpreter.gil_pointer), 120, 0, false }, { AT(thread.next), 192, 0, true },
	{ AT(thread.interpreter), 200, 0, true }, { AT(thread.frame), 208, 0, true },
	{ AT(thread.pthread), 240, 0, true }, { AT(thread.native_id), 248, 0, true },
	{ AT(thread.chunk), 256, 0, true }, { AT(thread.top), 256, 8, true },
	{ AT(thread.limit), 256, 16, true }, { AT(thread.size), 256, 24, true },
	{ AT(frame.previous), 320, 0, true }, { AT(frame.function), 320, 8, true },
	{ AT(frame.code), 328, 0, true }, { AT(frame.instruction), 336, 0, true },
	{ AT(frame.stack_pointer), 336, 8, true }, { AT(frame.owner), 352, 0, true },
	{ AT(frame.locals), 344, 0, true }, { AT(code.name), 400, 0, true },
	{ AT(code.file), 384, 0, true }, { AT(code.line_table), 408, 0, true },
	{ AT(code.first_line), 416, 0, true }, { AT(code.stack_size), 416, -4, true },
	{ AT(code.locals), 416, 4, true }, { AT(code.version), 416, 24, true },
	{ AT(code.instructions), 448, 0, true }, { AT(code.size), 448, 0, true },
	{ AT(code.first_traceable), 448, -16, true }, { AT(code.arguments), 424, 0, true },
	{ AT(code.keyword_arguments), 424, 8, true }, { AT(code.names), 432, 0, true },
	{ AT(code.kinds), 440, 0, true }, { AT(tuple.items), 552, 0, false },
	{ AT(list.items), 576, 0, false }, { AT(integer.tag), 672, 0, false },
	{ AT(integer.digits), 680, 0, false }, { AT(object.type), 472, 0, true },
	{ AT(type.name), 488, 0, false }, { AT(type.flags), 504, 0, false },
	{ AT(dict.keys), 632, 0, false }, { AT(dict.values), 640, 0, false },
	{ AT(bytes.data), 704, 0, false }, { AT(string.length), 728, 0, true },
	{ AT(string.state), 720, 0, true }, { AT(string.ascii_data), 736, 0, true },
	{ AT(string.compact_data), 736, 16, true }, { AT(interpreter.collecting), 88, 112, false },
	{ 0 },
};

static const struct python_published published_3_15t[] = {
	{ AT(runtime.interpreters), 40, 0, false }, { AT(interpreter.next), 64, 0, false },
	{ AT(interpreter.threads), 72, 0, false }, { AT(interpreter.modules), 96, 0, false },
	{ AT(interpreter.gil_pointer), 120, 0, false }, { AT(thread.next), 192, 0, true },
	{ AT(thread.interpreter), 200, 0, true }, { AT(thread.frame), 208, 0, true },
	{ AT(thread.pthread), 240, 0, true }, { AT(thread.native_id), 248, 0, true },
	{ AT(thread.chunk), 256, 0, true }, { AT(thread.top), 256, 8, true },
	{ AT(thread.limit), 256, 16, true }, { AT(thread.size), 256, 24, true },
	{ AT(frame.previous), 320, 0, true }, { AT(frame.function), 320, 8, true },
	{ AT(frame.code), 328, 0, true }, { AT(frame.instruction), 336, 0, true },
	{ AT(frame.stack_pointer), 336, 8, true }, { AT(frame.copy), 336, 16, true },
	{ AT(frame.owner), 352, 0, true }, { AT(frame.locals), 344, 0, true },
	{ AT(code.name), 400, 0, true }, { AT(code.file), 384, 0, true },
	{ AT(code.line_table), 408, 0, true }, { AT(code.first_line), 416, 0, true },
	{ AT(code.stack_size), 416, -4, true }, { AT(code.locals), 416, 4, true },
	{ AT(code.version), 416, 24, true }, { AT(code.instructions), 448, 0, true },
	{ AT(code.size), 448, 0, true }, { AT(code.first_traceable), 448, -24, true },
	{ AT(code.copies), 448, -8, true }, { AT(code.arguments), 424, 0, true },
	{ AT(code.keyword_arguments), 424, 8, true }, { AT(code.names), 432, 0, true },
	{ AT(code.kinds), 440, 0, true }, { AT(tuple.items), 552, 0, false },
	{ AT(list.items), 576, 0, false }, { AT(integer.tag), 672, 0, false },
	{ AT(integer.digits), 680, 0, false }, { AT(object.type), 472, 0, true },
	{ AT(type.name), 488, 0, false }, { AT(type.flags), 504, 0, false },
	{ AT(dict.keys), 632, 0, false }, { AT(dict.values), 640, 0, false },
	{ AT(bytes.data), 704, 0, false }, { AT(string.length), 728, 0, true },
	{ AT(string.state), 720, 0, true }, { AT(string.ascii_data), 736, 0, true },
	{ AT(string.compact_data), 736, 16, true }, { AT(interpreter.collecting), 88, 112, false },
	{ 0 },
};

const struct python_layout python_layouts[] = {
	{
		.major = 2, .minor = 7, .free_threaded = false,
		.line_format = LINES_UNSIGNED_PAIRS,
		.runtime = {
			.interpreters = NONE, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 0, .threads = 8, .modules = 16, .gil_pointer = NONE,
			.collecting = NONE,
		},
		.gil = {
			.size = NONE, .holder = NONE, .locked = NONE,
		},
		.thread = {
			.size = 152, .next = 0, .interpreter = 8, .pthread = 144, .native_id = NONE,
			.attached = NONE, .frame = 16, .cframe = NONE, .chunk = NONE, .top = NONE,
			.limit = NONE, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = NONE, .data = NONE,
		},
		.frame = {
			.code = 32, .previous = 24, .locals = 376, .function = NONE,
			.instruction = NONE, .stack_top = NONE, .stack_pointer = NONE,
			.is_entry = NONE, .owner = NONE, .copy = NONE, .last_instruction = 120,
			.state = NONE, .saved_top = 72,
		},
		.value = {
			.generator_owner = NONE, .first_shim_owner = NONE, .running_state = NONE,
			.instruction_size = 1, .first_suspended = NONE, .last_suspended = NONE,
			.managed_dict_flag = NONE, .inline_values_flag = NONE,
		},
		.code = {
			.size = 112, .name = 88, .file = 80, .line_table = 104, .first_line = 96,
			.flags = 28, .locals = 20, .stack_size = 24, .first_traceable = NONE,
			.version = NONE, .instructions = NONE, .copies = NONE, .arguments = 16,
			.keyword_arguments = NONE, .names = 56, .kinds = NONE, .cell_names = 72,
			.free_names = 64,
		},
		.generator = {
			.state = NONE, .frame = NONE,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = NONE,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = NONE,
		},
		.bytes = {
			.data = 36,
		},
		.string = {
			.length = NONE, .state = NONE, .ascii_data = NONE, .compact_data = NONE,
			.width_shift = NONE, .old_data = 24,
		},
		.integer = {
			.tag = NONE, .digits = 24, .word = 16,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = NONE, .values = NONE, .mask = 32, .table = 40, .first_value = NONE,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = NONE, .kind = NONE, .entry_count = NONE,
			.indices = NONE,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 8,
		},
		.task = {
			.coroutine = NONE, .name = NONE, .node = NONE,
		},
	},
	{
		.major = 3, .minor = 6, .free_threaded = false,
		.line_format = LINES_SIGNED_PAIRS,
		.runtime = {
			.interpreters = NONE, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 0, .threads = 8, .modules = 16, .gil_pointer = NONE,
			.collecting = NONE,
		},
		.gil = {
			.size = NONE, .holder = NONE, .locked = NONE,
		},
		.thread = {
			.size = 160, .next = 8, .interpreter = 16, .pthread = 152,
			.native_id = NONE, .attached = NONE, .frame = 24, .cframe = NONE,
			.chunk = NONE, .top = NONE, .limit = NONE, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = NONE, .data = NONE,
		},
		.frame = {
			.code = 32, .previous = 24, .locals = 376, .function = NONE,
			.instruction = NONE, .stack_top = NONE, .stack_pointer = NONE,
			.is_entry = NONE, .owner = NONE, .copy = NONE, .last_instruction = 120,
			.state = 132, .saved_top = NONE,
		},
		.value = {
			.generator_owner = NONE, .first_shim_owner = NONE, .running_state = 1,
			.instruction_size = 1, .first_suspended = NONE, .last_suspended = NONE,
			.managed_dict_flag = NONE, .inline_values_flag = NONE,
		},
		.code = {
			.size = 120, .name = 104, .file = 96, .line_table = 112, .first_line = 36,
			.flags = 32, .locals = 24, .stack_size = 28, .first_traceable = NONE,
			.version = NONE, .instructions = NONE, .copies = NONE, .arguments = 16,
			.keyword_arguments = 20, .names = 64, .kinds = NONE, .cell_names = 80,
			.free_names = 72,
		},
		.generator = {
			.state = NONE, .frame = NONE,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = NONE,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = NONE,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 48, .compact_data = 72,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = NONE, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 0,
		},
		.keys = {
			.slots = 8, .log2_index_bytes = NONE, .kind = NONE, .entry_count = 32,
			.indices = 40,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = NONE, .name = NONE, .node = NONE,
		},
	},
	{
		.major = 3, .minor = 7, .free_threaded = false,
		.line_format = LINES_SIGNED_PAIRS,
		.runtime = {
			.interpreters = 24, .gil = 1264, .collecting = 632,
		},
		.interpreter = {
			.next = 0, .threads = 8, .modules = 40, .gil_pointer = NONE,
			.collecting = NONE,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 184, .next = 8, .interpreter = 16, .pthread = 176,
			.native_id = NONE, .attached = NONE, .frame = 24, .cframe = NONE,
			.chunk = NONE, .top = NONE, .limit = NONE, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = NONE, .data = NONE,
		},
		.frame = {
			.code = 32, .previous = 24, .locals = 360, .function = NONE,
			.instruction = NONE, .stack_top = NONE, .stack_pointer = NONE,
			.is_entry = NONE, .owner = NONE, .copy = NONE, .last_instruction = 104,
			.state = 116, .saved_top = NONE,
		},
		.value = {
			.generator_owner = NONE, .first_shim_owner = NONE, .running_state = 1,
			.instruction_size = 1, .first_suspended = NONE, .last_suspended = NONE,
			.managed_dict_flag = NONE, .inline_values_flag = NONE,
		},
		.code = {
			.size = 120, .name = 104, .file = 96, .line_table = 112, .first_line = 36,
			.flags = 32, .locals = 24, .stack_size = 28, .first_traceable = NONE,
			.version = NONE, .instructions = NONE, .copies = NONE, .arguments = 16,
			.keyword_arguments = 20, .names = 64, .kinds = NONE, .cell_names = 80,
			.free_names = 72,
		},
		.generator = {
			.state = NONE, .frame = NONE,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = NONE,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = NONE,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 48, .compact_data = 72,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = NONE, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 0,
		},
		.keys = {
			.slots = 8, .log2_index_bytes = NONE, .kind = NONE, .entry_count = 32,
			.indices = 40,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = NONE, .name = NONE, .node = NONE,
		},
	},
	{
		.major = 3, .minor = 8, .free_threaded = false,
		.line_format = LINES_SIGNED_PAIRS,
		.runtime = {
			.interpreters = 32, .gil = 1152, .collecting = 544,
		},
		.interpreter = {
			.next = 0, .threads = 8, .modules = 56, .gil_pointer = NONE,
			.collecting = NONE,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 184, .next = 8, .interpreter = 16, .pthread = 176,
			.native_id = NONE, .attached = NONE, .frame = 24, .cframe = NONE,
			.chunk = NONE, .top = NONE, .limit = NONE, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = NONE, .data = NONE,
		},
		.frame = {
			.code = 32, .previous = 24, .locals = 360, .function = NONE,
			.instruction = NONE, .stack_top = NONE, .stack_pointer = NONE,
			.is_entry = NONE, .owner = NONE, .copy = NONE, .last_instruction = 104,
			.state = 116, .saved_top = NONE,
		},
		.value = {
			.generator_owner = NONE, .first_shim_owner = NONE, .running_state = 1,
			.instruction_size = 1, .first_suspended = NONE, .last_suspended = NONE,
			.managed_dict_flag = NONE, .inline_values_flag = NONE,
		},
		.code = {
			.size = 128, .name = 112, .file = 104, .line_table = 120, .first_line = 40,
			.flags = 36, .locals = 28, .stack_size = 32, .first_traceable = NONE,
			.version = NONE, .instructions = NONE, .copies = NONE, .arguments = 16,
			.keyword_arguments = 24, .names = 72, .kinds = NONE, .cell_names = 88,
			.free_names = 80,
		},
		.generator = {
			.state = NONE, .frame = NONE,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = NONE,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = NONE,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 48, .compact_data = 72,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = NONE, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 0,
		},
		.keys = {
			.slots = 8, .log2_index_bytes = NONE, .kind = NONE, .entry_count = 32,
			.indices = 40,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = NONE, .name = NONE, .node = NONE,
		},
	},
	{
		.major = 3, .minor = 9, .free_threaded = false,
		.line_format = LINES_SIGNED_PAIRS,
		.runtime = {
			.interpreters = 32, .gil = 352, .collecting = NONE,
		},
		.interpreter = {
			.next = 0, .threads = 8, .modules = 856, .gil_pointer = NONE,
			.collecting = 816,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 184, .next = 8, .interpreter = 16, .pthread = 176,
			.native_id = NONE, .attached = NONE, .frame = 24, .cframe = NONE,
			.chunk = NONE, .top = NONE, .limit = NONE, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = NONE, .data = NONE,
		},
		.frame = {
			.code = 32, .previous = 24, .locals = 360, .function = NONE,
			.instruction = NONE, .stack_top = NONE, .stack_pointer = NONE,
			.is_entry = NONE, .owner = NONE, .copy = NONE, .last_instruction = 104,
			.state = 116, .saved_top = NONE,
		},
		.value = {
			.generator_owner = NONE, .first_shim_owner = NONE, .running_state = 1,
			.instruction_size = 1, .first_suspended = NONE, .last_suspended = NONE,
			.managed_dict_flag = NONE, .inline_values_flag = NONE,
		},
		.code = {
			.size = 128, .name = 112, .file = 104, .line_table = 120, .first_line = 40,
			.flags = 36, .locals = 28, .stack_size = 32, .first_traceable = NONE,
			.version = NONE, .instructions = NONE, .copies = NONE, .arguments = 16,
			.keyword_arguments = 24, .names = 72, .kinds = NONE, .cell_names = 88,
			.free_names = 80,
		},
		.generator = {
			.state = NONE, .frame = NONE,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = NONE,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = NONE,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 48, .compact_data = 72,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = NONE, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 0,
		},
		.keys = {
			.slots = 8, .log2_index_bytes = NONE, .kind = NONE, .entry_count = 32,
			.indices = 40,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = NONE, .name = NONE, .node = NONE,
		},
	},
	{
		.major = 3, .minor = 10, .free_threaded = false,
		.line_format = LINES_RANGES,
		.runtime = {
			.interpreters = 32, .gil = 352, .collecting = NONE,
		},
		.interpreter = {
			.next = 0, .threads = 8, .modules = 856, .gil_pointer = NONE,
			.collecting = 816,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 184, .next = 8, .interpreter = 16, .pthread = 176,
			.native_id = NONE, .attached = NONE, .frame = 24, .cframe = 48,
			.chunk = NONE, .top = NONE, .limit = NONE, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = 8,
		},
		.chunk = {
			.previous = NONE, .data = NONE,
		},
		.frame = {
			.code = 32, .previous = 24, .locals = 352, .function = NONE,
			.instruction = NONE, .stack_top = NONE, .stack_pointer = NONE,
			.is_entry = NONE, .owner = NONE, .copy = NONE, .last_instruction = 96,
			.state = 108, .saved_top = NONE,
		},
		.value = {
			.generator_owner = NONE, .first_shim_owner = NONE, .running_state = 0,
			.instruction_size = 2, .first_suspended = NONE, .last_suspended = NONE,
			.managed_dict_flag = NONE, .inline_values_flag = NONE,
		},
		.code = {
			.size = 128, .name = 112, .file = 104, .line_table = 120, .first_line = 40,
			.flags = 36, .locals = 28, .stack_size = 32, .first_traceable = NONE,
			.version = NONE, .instructions = NONE, .copies = NONE, .arguments = 16,
			.keyword_arguments = 24, .names = 72, .kinds = NONE, .cell_names = 88,
			.free_names = 80,
		},
		.generator = {
			.state = NONE, .frame = NONE,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = NONE,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = NONE,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 48, .compact_data = 72,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = NONE, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 0,
		},
		.keys = {
			.slots = 8, .log2_index_bytes = NONE, .kind = NONE, .entry_count = 32,
			.indices = 40,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = NONE, .name = NONE, .node = NONE,
		},
	},
	{
		.major = 3, .minor = 11, .free_threaded = false,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 40, .gil = 360, .collecting = NONE,
		},
		.interpreter = {
			.next = 0, .threads = 16, .modules = 888, .gil_pointer = NONE,
			.collecting = 848,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 320, .next = 8, .interpreter = 16, .pthread = 152, .native_id = 160,
			.attached = NONE, .frame = 56, .cframe = 56, .chunk = 296, .top = 304,
			.limit = 312, .tasks = NONE,
		},
		.cframe = {
			.current_frame = 8, .previous = 16,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 32, .previous = 48, .locals = 72, .function = 0, .instruction = 56,
			.stack_top = 64, .stack_pointer = NONE, .is_entry = 68, .owner = 69,
			.copy = NONE, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = NONE, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 255, .last_suspended = 255,
			.managed_dict_flag = 16, .inline_values_flag = NONE,
		},
		.code = {
			.size = 184, .name = 128, .file = 112, .line_table = 136, .first_line = 72,
			.flags = 48, .locals = 76, .stack_size = 68, .first_traceable = 168,
			.version = NONE, .instructions = 184, .copies = NONE, .arguments = 56,
			.keyword_arguments = 64, .names = 96, .kinds = 104, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 75, .frame = 80,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = 24,
			.managed_values = 32,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = 872,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 48, .compact_data = 72,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = NONE, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 0,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = 136, .name = 144, .node = NONE,
		},
		.opcodes = opcodes_3_11,
	},
	{
		.major = 3, .minor = 12, .free_threaded = false,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 40, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 0, .threads = 72, .modules = 944, .gil_pointer = 384,
			.collecting = 312,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 256, .next = 8, .interpreter = 16, .pthread = 136, .native_id = 144,
			.attached = NONE, .frame = 56, .cframe = NONE, .chunk = 232, .top = 240,
			.limit = 248, .tasks = NONE,
		},
		.cframe = {
			.current_frame = 0, .previous = NONE,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .previous = 8, .locals = 72, .function = 16, .instruction = 56,
			.stack_top = 64, .stack_pointer = NONE, .is_entry = NONE, .owner = 70,
			.copy = NONE, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = 3, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 255, .last_suspended = 255,
			.managed_dict_flag = 16, .inline_values_flag = NONE,
		},
		.code = {
			.size = 192, .name = 128, .file = 112, .line_table = 136, .first_line = 68,
			.flags = 48, .locals = 72, .stack_size = 64, .first_traceable = 176,
			.version = 92, .instructions = 192, .copies = NONE, .arguments = 52,
			.keyword_arguments = 60, .names = 96, .kinds = 104, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 67, .frame = 72,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = 24,
			.managed_values = 24,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = 880,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 40, .compact_data = 56,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = 16, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 0,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = 136, .name = 144, .node = NONE,
		},
		.opcodes = opcodes_3_12,
	},
	{
		.major = 3, .minor = 13, .free_threaded = false,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 632, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 7264, .threads = 7344, .modules = 7656, .gil_pointer = 16,
			.collecting = 7600,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 256, .next = 8, .interpreter = 16, .pthread = 152, .native_id = 160,
			.attached = NONE, .frame = 72, .cframe = NONE, .chunk = 232, .top = 240,
			.limit = 248, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .previous = 8, .locals = 72, .function = 16, .instruction = 56,
			.stack_top = 64, .stack_pointer = NONE, .is_entry = NONE, .owner = 70,
			.copy = NONE, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = 3, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 254, .last_suspended = 255,
			.managed_dict_flag = 16, .inline_values_flag = 4,
		},
		.code = {
			.size = 200, .name = 128, .file = 112, .line_table = 136, .first_line = 68,
			.flags = 48, .locals = 72, .stack_size = 64, .first_traceable = 184,
			.version = 92, .instructions = 200, .copies = NONE, .arguments = 52,
			.keyword_arguments = 60, .names = 96, .kinds = 104, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 67, .frame = 72,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = 24,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = 880,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 40, .compact_data = 56,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = 16, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 24,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 8,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = 120, .name = 128, .node = NONE,
		},
		.opcodes = opcodes_3_13,
		.published = published_3_13,
	},
	{
		.major = 3, .minor = 13, .free_threaded = true,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 632, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 7264, .threads = 7344, .modules = 7664, .gil_pointer = 16,
			.collecting = 7600,
		},
		.gil = {
			.size = 216, .holder = 16, .locked = 24,
		},
		.thread = {
			.size = 256, .next = 8, .interpreter = 16, .pthread = 152, .native_id = 160,
			.attached = 40, .frame = 72, .cframe = NONE, .chunk = 232, .top = 240,
			.limit = 248, .tasks = NONE,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .previous = 8, .locals = 72, .function = 16, .instruction = 56,
			.stack_top = 64, .stack_pointer = NONE, .is_entry = NONE, .owner = 70,
			.copy = NONE, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = 3, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 254, .last_suspended = 255,
			.managed_dict_flag = 16, .inline_values_flag = 4,
		},
		.code = {
			.size = 216, .name = 144, .file = 128, .line_table = 152, .first_line = 84,
			.flags = 64, .locals = 88, .stack_size = 80, .first_traceable = 200,
			.version = 108, .instructions = 216, .copies = NONE, .arguments = 68,
			.keyword_arguments = 76, .names = 112, .kinds = 120, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 83, .frame = 88,
		},
		.object = {
			.size = 32, .type = 24, .item_count = 32, .managed_dict = 8,
			.managed_values = NONE,
		},
		.type = {
			.name = 40, .flags = 184, .basic_size = 48, .dict_offset = 304,
			.shared_keys = 896,
		},
		.bytes = {
			.data = 48,
		},
		.string = {
			.length = 32, .state = 48, .ascii_data = 56, .compact_data = 72,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = 32, .digits = 40, .word = NONE,
		},
		.tuple = {
			.items = 40,
		},
		.list = {
			.items = 40,
		},
		.dict = {
			.keys = 48, .values = 56, .mask = NONE, .table = NONE, .first_value = 8,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 48, .table = 56, .used = 40, .key = 0,
		},
		.task = {
			.coroutine = 136, .name = 144, .node = NONE,
		},
		.opcodes = opcodes_3_13,
		.published = published_3_13t,
	},
	{
		.major = 3, .minor = 14, .free_threaded = false,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 808, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 7272, .threads = 7344, .modules = 7688, .gil_pointer = 16,
			.collecting = 7600,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 256, .next = 8, .interpreter = 16, .pthread = 152, .native_id = 160,
			.attached = NONE, .frame = 72, .cframe = NONE, .chunk = 232, .top = 240,
			.limit = 248, .tasks = 880,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .previous = 8, .locals = 80, .function = 16, .instruction = 56,
			.stack_top = NONE, .stack_pointer = 64, .is_entry = NONE, .owner = 74,
			.copy = NONE, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = 3, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 254, .last_suspended = 255,
			.managed_dict_flag = 16, .inline_values_flag = 4,
		},
		.code = {
			.size = 208, .name = 128, .file = 112, .line_table = 136, .first_line = 68,
			.flags = 48, .locals = 72, .stack_size = 64, .first_traceable = 192,
			.version = 92, .instructions = 208, .copies = NONE, .arguments = 52,
			.keyword_arguments = 60, .names = 96, .kinds = 104, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 67, .frame = 72,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = 24,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = 880,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 40, .compact_data = 56,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = 16, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 32,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 8,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = 128, .name = 136, .node = 152,
		},
		.opcodes = opcodes_3_14,
		.published = published_3_14,
	},
	{
		.major = 3, .minor = 14, .free_threaded = true,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 808, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 7272, .threads = 7344, .modules = 7712, .gil_pointer = 16,
			.collecting = 7600,
		},
		.gil = {
			.size = 216, .holder = 16, .locked = 24,
		},
		.thread = {
			.size = 256, .next = 8, .interpreter = 16, .pthread = 152, .native_id = 160,
			.attached = 44, .frame = 72, .cframe = NONE, .chunk = 232, .top = 240,
			.limit = 248, .tasks = 880,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .previous = 8, .locals = 80, .function = 16, .instruction = 56,
			.stack_top = NONE, .stack_pointer = 64, .is_entry = NONE, .owner = 78,
			.copy = 72, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = 3, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 254, .last_suspended = 255,
			.managed_dict_flag = 16, .inline_values_flag = 4,
		},
		.code = {
			.size = 232, .name = 144, .file = 128, .line_table = 152, .first_line = 84,
			.flags = 64, .locals = 88, .stack_size = 80, .first_traceable = 208,
			.version = 108, .instructions = 232, .copies = 224, .arguments = 68,
			.keyword_arguments = 76, .names = 112, .kinds = 120, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 83, .frame = 88,
		},
		.object = {
			.size = 32, .type = 24, .item_count = 32, .managed_dict = 8,
			.managed_values = NONE,
		},
		.type = {
			.name = 40, .flags = 184, .basic_size = 48, .dict_offset = 304,
			.shared_keys = 896,
		},
		.bytes = {
			.data = 48,
		},
		.string = {
			.length = 32, .state = 48, .ascii_data = 56, .compact_data = 72,
			.width_shift = 8, .old_data = NONE,
		},
		.integer = {
			.tag = 32, .digits = 40, .word = NONE,
		},
		.tuple = {
			.items = 48,
		},
		.list = {
			.items = 40,
		},
		.dict = {
			.keys = 48, .values = 56, .mask = NONE, .table = NONE, .first_value = 8,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 48, .table = 56, .used = 40, .key = 0,
		},
		.task = {
			.coroutine = 144, .name = 152, .node = 168,
		},
		.opcodes = opcodes_3_14,
		.published = published_3_14t,
	},
	{
		.major = 3, .minor = 15, .free_threaded = false,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 936, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 7264, .threads = 7336, .modules = 7592, .gil_pointer = 16,
			.collecting = 7512,
		},
		.gil = {
			.size = 208, .holder = 8, .locked = 16,
		},
		.thread = {
			.size = 280, .next = 8, .interpreter = 16, .pthread = 176, .native_id = 184,
			.attached = NONE, .frame = 72, .cframe = NONE, .chunk = 256, .top = 264,
			.limit = 272, .tasks = 1048,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .previous = 8, .locals = 80, .function = 16, .instruction = 56,
			.stack_top = NONE, .stack_pointer = 64, .is_entry = NONE, .owner = 74,
			.copy = NONE, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = 3, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 1, .last_suspended = 3,
			.managed_dict_flag = 16, .inline_values_flag = 4,
		},
		.code = {
			.size = 208, .name = 128, .file = 112, .line_table = 136, .first_line = 68,
			.flags = 48, .locals = 72, .stack_size = 64, .first_traceable = 192,
			.version = 92, .instructions = 208, .copies = NONE, .arguments = 52,
			.keyword_arguments = 60, .names = 96, .kinds = 104, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 67, .frame = 72,
		},
		.object = {
			.size = 16, .type = 8, .item_count = 16, .managed_dict = 24,
			.managed_values = NONE,
		},
		.type = {
			.name = 24, .flags = 168, .basic_size = 32, .dict_offset = 288,
			.shared_keys = 888,
		},
		.bytes = {
			.data = 32,
		},
		.string = {
			.length = 16, .state = 32, .ascii_data = 40, .compact_data = 56,
			.width_shift = 2, .old_data = NONE,
		},
		.integer = {
			.tag = 16, .digits = 24, .word = NONE,
		},
		.tuple = {
			.items = 32,
		},
		.list = {
			.items = 24,
		},
		.dict = {
			.keys = 32, .values = 40, .mask = NONE, .table = NONE, .first_value = 8,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 32, .table = 40, .used = 24, .key = 0,
		},
		.task = {
			.coroutine = 128, .name = 136, .node = 152,
		},
		.opcodes = opcodes_3_15,
		.published = published_3_15,
	},
	{
		.major = 3, .minor = 15, .free_threaded = true,
		.line_format = LINES_LOCATIONS,
		.runtime = {
			.interpreters = 936, .gil = NONE, .collecting = NONE,
		},
		.interpreter = {
			.next = 7264, .threads = 7336, .modules = 7592, .gil_pointer = 16,
			.collecting = 7512,
		},
		.gil = {
			.size = 216, .holder = 16, .locked = 24,
		},
		.thread = {
			.size = 280, .next = 8, .interpreter = 16, .pthread = 176, .native_id = 184,
			.attached = 48, .frame = 72, .cframe = NONE, .chunk = 256, .top = 264,
			.limit = 272, .tasks = 1048,
		},
		.cframe = {
			.current_frame = NONE, .previous = NONE,
		},
		.chunk = {
			.previous = 0, .data = 24,
		},
		.frame = {
			.code = 0, .previous = 8, .locals = 80, .function = 16, .instruction = 56,
			.stack_top = NONE, .stack_pointer = 64, .is_entry = NONE, .owner = 78,
			.copy = 72, .last_instruction = NONE, .state = NONE, .saved_top = NONE,
		},
		.value = {
			.generator_owner = 1, .first_shim_owner = 3, .running_state = NONE,
			.instruction_size = NONE, .first_suspended = 1, .last_suspended = 3,
			.managed_dict_flag = 16, .inline_values_flag = 4,
		},
		.code = {
			.size = 232, .name = 144, .file = 128, .line_table = 152, .first_line = 84,
			.flags = 64, .locals = 88, .stack_size = 80, .first_traceable = 208,
			.version = 108, .instructions = 232, .copies = 224, .arguments = 68,
			.keyword_arguments = 76, .names = 112, .kinds = 120, .cell_names = NONE,
			.free_names = NONE,
		},
		.generator = {
			.state = 83, .frame = 88,
		},
		.object = {
			.size = 32, .type = 24, .item_count = 32, .managed_dict = 8,
			.managed_values = NONE,
		},
		.type = {
			.name = 40, .flags = 184, .basic_size = 48, .dict_offset = 304,
			.shared_keys = 904,
		},
		.bytes = {
			.data = 48,
		},
		.string = {
			.length = 32, .state = 48, .ascii_data = 56, .compact_data = 72,
			.width_shift = 8, .old_data = NONE,
		},
		.integer = {
			.tag = 32, .digits = 40, .word = NONE,
		},
		.tuple = {
			.items = 48,
		},
		.list = {
			.items = 40,
		},
		.dict = {
			.keys = 48, .values = 56, .mask = NONE, .table = NONE, .first_value = 8,
		},
		.keys = {
			.slots = NONE, .log2_index_bytes = 9, .kind = 10, .entry_count = 24,
			.indices = 32,
		},
		.set = {
			.mask = 48, .table = 56, .used = 40, .key = 0,
		},
		.task = {
			.coroutine = 144, .name = 152, .node = 168,
		},
		.opcodes = opcodes_3_15,
		.published = published_3_15t,
	},
};
/* clang-format on */

const size_t python_layout_count = ARRAY_LEN(python_layouts);
