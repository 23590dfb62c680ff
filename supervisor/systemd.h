/* Readiness and watchdog messages. One datagram each, which is not worth linking libsystemd for. */
#pragma once

/* Reads systemd's variables, and takes them out of the environment so that no job speaks for the daemon. */
void systemd_start(void);
/* Does nothing unless systemd is listening. */
void systemd_notify(const char *message);
/* How often to send WATCHDOG=1, or 0. */
double systemd_watchdog_interval(void);
/* If standard error is the journal, has the log written for it. */
void systemd_notice_journal(void);
