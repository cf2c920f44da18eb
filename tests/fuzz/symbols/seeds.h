/* The addresses that the seeds give their code, and Go's table. */
#pragma once

#define SEED_CODE 0x1000
#define SEED_TABLE 0x10000
