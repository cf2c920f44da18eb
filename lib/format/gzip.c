#include "format/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/cleanup.h"
#include "base/macros.h"

#define WINDOW_BITS_FOR_GZIP (MAX_WBITS + 16)
#define DEFAULT_MEMORY_LEVEL 8

struct gzip {
	z_stream deflater;
	FILE *out;
};

/* deflate allocates nothing, and cannot fail on a stream that was set up. */
static void drain(struct gzip *gzip, int flush)
{
	unsigned char piece[16 * KIB];

	do {
		gzip->deflater.next_out = piece;
		gzip->deflater.avail_out = sizeof(piece);
		deflate(&gzip->deflater, flush);
		fwrite(piece, 1, sizeof(piece) - gzip->deflater.avail_out, gzip->out);
	} while (gzip->deflater.avail_out == 0);
	gzip->deflater.next_out = NULL;
}

static ssize_t gzip_write(void *cookie, const char *data, size_t len)
{
	struct gzip *gzip = cookie;

	for (size_t done = 0; done < len; done += GIB) {
		gzip->deflater.next_in = (const unsigned char *)data + done;
		gzip->deflater.avail_in = (uInt)MIN(len - done, GIB);
		drain(gzip, Z_NO_FLUSH);
	}
	return (ssize_t)len;
}

static int gzip_close(void *cookie)
{
	auto_free struct gzip *gzip = cookie;

	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->deflater);
	return 0;
}

FILE *gzip_open(FILE *out)
{
	static const cookie_io_functions_t functions = { .write = gzip_write, .close = gzip_close };
	struct gzip *gzip = calloc(1, sizeof(*gzip));
	FILE *stream = NULL;

	if (!gzip)
		return NULL;
	gzip->out = out;
	if (deflateInit2(&gzip->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_BITS_FOR_GZIP,
			 DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
		stream = fopencookie(gzip, "w", functions);
	if (!stream) {
		deflateEnd(&gzip->deflater);
		free(gzip);
	}
	return stream;
}
