/* Which job samples next. Pure policy: it starts nothing and reads no clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* What the agent keeps for itself, of its memory limit. */
#define QUEUE_AGENT_MEMORY (UINT64_C(32) << 20)

/* In order of precedence. */
enum job_kind {
	JOB_REQUESTED,
	JOB_TRIGGERED,
	JOB_SCHEDULED,
	JOB_SPARE, /* a precaution, which has a slot only while nobody else wants it */
	JOB_STANDING,
	JOB_KIND_COUNT,
};

struct slots {
	unsigned jobs; /* for all kinds but standing; scheduled runs never take the last one */
	unsigned standing;
	uint64_t job_memory;
};

/* Cuts `wanted` down to what fits in `memory_limit` (0 for none). There is always one job, with
 * less memory if need be. */
struct slots slots_fit(struct slots wanted, uint64_t memory_limit);

/* A job's place in the queue, from joining it until the job is over. It lives inside its owner,
 * who fills in the first three members. */
struct ticket {
	enum job_kind kind;
	const char *namespace;
	void *owner;
	bool admitted;
	uint64_t round;
	TAILQ_ENTRY(ticket) link;
};

struct queue {
	struct slots slots;
	unsigned waiting[JOB_KIND_COUNT];
	unsigned admitted[JOB_KIND_COUNT];
	uint64_t round[JOB_KIND_COUNT];
	TAILQ_HEAD(, ticket) tickets; /* oldest first */
};

void queue_init(struct queue *queue, struct slots slots);
void queue_join(struct queue *queue, struct ticket *ticket);
void queue_leave(struct queue *queue, struct ticket *ticket);

/* Gives a free slot to the ticket whose turn it is, or returns NULL. Within a kind, namespaces
 * take turns, and the one that holds the fewest slots goes first. */
struct ticket *queue_admit(struct queue *queue);

/* If a job waits whose namespace has none of its kind running: the oldest job of the least kind
 * below it. Otherwise NULL. So no request waits for background work, and no flood of them shuts
 * that work out. */
struct ticket *queue_obstacle(const struct queue *queue);
