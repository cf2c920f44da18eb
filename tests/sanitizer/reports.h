/* Where the sanitized build's programs leave their reports. reports.py makes the folder and reads
 * it. Without the folder a report goes to standard error, which a worker does not have. */
#pragma once

#define REPORTS_FOLDER "/dev/shm/podprof-sanitizer-reports"
