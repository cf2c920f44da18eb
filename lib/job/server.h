/* The supervisor's side of the request socket. A request names a member of the roster, never a PID
 * or a path of the host, so a worker can reach nothing outside its job. */
#pragma once

#include "job/roster.h"

/* Answers one request. Returns 0, -EPIPE once the worker has gone, or -EPROTO.
 * `*ret_opened` is the member whose memory was opened for the first time or under a new name,
 * or NULL. */
must_check int server_answer(int socket_fd, struct roster *roster,
			     const struct member **ret_opened);
