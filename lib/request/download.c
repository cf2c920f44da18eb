#include "request/download.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

char *download_digest(const char *token, char out[DOWNLOAD_DIGEST_SIZE])
{
	unsigned char digest[SHA256_DIGEST_LENGTH];

	SHA256((const unsigned char *)token, strlen(token), digest);
	for (size_t i = 0; i < sizeof(digest); i++)
		snprintf(out + 2 * i, 3, "%02x", digest[i]);
	return out;
}
