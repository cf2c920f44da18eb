#include "queue.h"

#include <string.h>

#include "job/job.h"

struct slots slots_fit(struct slots wanted, uint64_t memory_limit)
{
	if (memory_limit == 0)
		return wanted;

	uint64_t room = memory_limit - MIN(memory_limit, QUEUE_AGENT_MEMORY);
	uint64_t count = room / wanted.job_memory;
	if (count == 0)
		return (struct slots){ .jobs = 1, .job_memory = MAX(room, JOB_MIN_MEMORY_LIMIT) };

	/* Each kind is sure of half, and may have what the other does not want. */
	struct slots slots = wanted;
	slots.jobs = (unsigned)MIN(wanted.jobs, count - MIN(wanted.standing, count / 2));
	slots.standing = (unsigned)MIN(wanted.standing, count - slots.jobs);
	return slots;
}

void queue_init(struct queue *queue, struct slots slots)
{
	*queue = (struct queue){ .slots = slots };
	TAILQ_INIT(&queue->tickets);
}

static bool are_rivals(const struct ticket *a, const struct ticket *b)
{
	return a->kind == b->kind && strcmp(a->namespace, b->namespace) == 0;
}

/* A namespace has one ticket in each round, so a long line of its own delays nobody else. */
void queue_join(struct queue *queue, struct ticket *ticket)
{
	const struct ticket *other;

	ticket->admitted = false;
	ticket->round = queue->round[ticket->kind];
	TAILQ_FOREACH(other, &queue->tickets, link)
		if (are_rivals(ticket, other))
			ticket->round = MAX(ticket->round, other->round + 1);
	TAILQ_INSERT_TAIL(&queue->tickets, ticket, link);
	queue->waiting[ticket->kind]++;
}

void queue_leave(struct queue *queue, struct ticket *ticket)
{
	TAILQ_REMOVE(&queue->tickets, ticket, link);
	if (ticket->admitted)
		queue->admitted[ticket->kind]--;
	else
		queue->waiting[ticket->kind]--;
}

static bool shared_slots_are_taken(const struct queue *queue)
{
	unsigned taken = 0;

	for (enum job_kind kind = 0; kind < JOB_STANDING; kind++)
		taken += queue->admitted[kind];
	return taken >= queue->slots.jobs;
}

static bool has_room(const struct queue *queue, enum job_kind kind)
{
	const unsigned *admitted = queue->admitted;

	if (kind == JOB_STANDING)
		return admitted[JOB_STANDING] < queue->slots.standing;
	if (kind == JOB_SCHEDULED && admitted[JOB_SCHEDULED] >= MAX(queue->slots.jobs - 1, 1))
		return false;
	return !shared_slots_are_taken(queue);
}

static unsigned slots_held(const struct queue *queue, const struct ticket *ticket)
{
	const struct ticket *other;
	unsigned held = 0;

	TAILQ_FOREACH(other, &queue->tickets, link)
		held += other->admitted && are_rivals(ticket, other);
	return held;
}

static struct ticket *first_in_line(const struct queue *queue, enum job_kind kind)
{
	struct ticket *ticket, *best = NULL;
	unsigned best_held = 0;

	TAILQ_FOREACH(ticket, &queue->tickets, link) {
		if (ticket->admitted || ticket->kind != kind)
			continue;
		unsigned held = slots_held(queue, ticket);
		if (!best || held < best_held ||
		    (held == best_held && ticket->round < best->round)) {
			best = ticket;
			best_held = held;
		}
	}
	return best;
}

struct ticket *queue_admit(struct queue *queue)
{
	for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++) {
		struct ticket *ticket = has_room(queue, kind) ? first_in_line(queue, kind) : NULL;

		if (!ticket)
			continue;
		ticket->admitted = true;
		queue->waiting[kind]--;
		queue->admitted[kind]++;
		queue->round[kind] = MAX(queue->round[kind], ticket->round);
		return ticket;
	}
	return NULL;
}

static struct ticket *oldest_below(const struct queue *queue, enum job_kind kind)
{
	struct ticket *ticket, *found = NULL;

	TAILQ_FOREACH(ticket, &queue->tickets, link)
		if (ticket->admitted && ticket->kind != JOB_STANDING &&
		    ticket->kind > (found ? found->kind : kind))
			found = ticket;
	return found;
}

struct ticket *queue_obstacle(const struct queue *queue)
{
	for (enum job_kind kind = 0; kind < JOB_SPARE && shared_slots_are_taken(queue); kind++) {
		const struct ticket *waiting = first_in_line(queue, kind);
		struct ticket *obstacle = waiting ? oldest_below(queue, kind) : NULL;

		if (obstacle && (obstacle->kind == JOB_SPARE || slots_held(queue, waiting) == 0))
			return obstacle;
	}
	return NULL;
}
